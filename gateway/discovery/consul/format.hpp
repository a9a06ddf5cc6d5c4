#pragma once

// Consul's JSON.

#include "base/result.hpp"
#include "discovery/registry/answer_parser.hpp"

namespace gatehouse::discovery::consul {

// The answer to GET v1/health/service/NAME?passing. A malformed instance becomes a record that says so.
AnswerFormat format_of_instances();
Result<Records> read_instances(ParsedAnswer& answer);

// The answer to GET v1/catalog/services: their names, in lower case.
Result<std::set<std::string>> read_catalog(const json::value& document);

}  // namespace gatehouse::discovery::consul
