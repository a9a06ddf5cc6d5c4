#pragma once

// Consul's JSON.

#include "base/result.hpp"
#include "discovery/registry/directory.hpp"

namespace gatehouse::discovery::consul {

// The answer to GET v1/health/service/NAME?passing. A malformed instance becomes a record that says so.
Result<Records> parse_instances(std::string_view text);

// The answer to GET v1/catalog/services: their names, in lower case.
Result<std::set<std::string>> parse_catalog(std::string_view text);

}  // namespace gatehouse::discovery::consul
