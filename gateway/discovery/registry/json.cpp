#include "discovery/registry/json.hpp"

#include "base/text/text.hpp"

namespace gatehouse::discovery {

upstream::Metadata metadata_of(const json::value& object) {
    upstream::Metadata metadata;
    if (!object.is_object()) return metadata;
    std::vector<upstream::Metadata::value_type> entries;
    for (const auto& [key, value] : object.get_object()) entries.emplace_back(key, text_of(value));
    metadata.insert(entries.begin(), entries.end());
    return metadata;
}

std::optional<net::HostPort> endpoint_of(const std::string& host, const json::value& port) {
    const auto endpoint = upstream::parse_server_address(
        net::HostPort{host, parse_digits<std::uint16_t>(text_of(port)).value_or(0)}.text());
    return endpoint ? std::optional{*endpoint} : std::nullopt;
}

std::uint32_t weight_of(const json::value& value) {
    return std::max(parse_digits<std::uint32_t>(text_of(value)).value_or(1), 1U);
}

}  // namespace gatehouse::discovery
