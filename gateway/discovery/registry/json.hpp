#pragma once

// The parts of an instance that registries write alike.

#include <string>

#include "base/text/json.hpp"
#include "net/tcp/address.hpp"
#include "upstream/listed_server.hpp"

namespace gatehouse::discovery {

upstream::Metadata metadata_of(const json::value& object);
// Nothing unless both will do for a server.
std::optional<net::HostPort> endpoint_of(const std::string& host, const json::value& port);
// 1 unless it is a whole number above that.
std::uint32_t weight_of(const json::value& value);

}  // namespace gatehouse::discovery
