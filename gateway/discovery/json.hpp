#pragma once

// Lenient reading of registries' JSON: what is absent or of another type reads as empty.

#include <boost/json/value.hpp>
#include <span>
#include <string>

#include "base/result.hpp"
#include "net/address.hpp"
#include "upstream/instance.hpp"

namespace gatehouse::discovery {

namespace json = boost::json;

Result<json::value> parse_json(std::string_view text);

const json::value& member(const json::value& object, std::string_view key);
// Numbers and booleans may come bare or in quotes.
std::string text_of(const json::value& value);
// A list of one may come without its brackets.
std::span<const json::value> items_of(const json::value& value);

upstream::Metadata metadata_of(const json::value& object);
// Nothing unless both will do for a server.
std::optional<net::HostPort> endpoint_of(const std::string& host, const json::value& port);
// 1 unless it is a whole number above that.
std::uint32_t weight_of(const json::value& value);

}  // namespace gatehouse::discovery
