#include "upstream/listed_server.hpp"

#include "base/text/text.hpp"

namespace gatehouse::upstream {

Metadata parse_metadata(const config::Section& table) {
    Metadata metadata;
    for (const config::Setting& entry : table.entries()) metadata[entry.key()] = entry.text().value_or("");
    return metadata;
}

Result<net::HostPort> parse_server_address(std::string_view text) {
    auto endpoint = net::HostPort::parse(text);
    if (endpoint && endpoint->port == 0) return Error{"a server cannot have port 0"};
    return endpoint;
}

bool ListedServer::has_all(const Metadata& wanted) const {
    return std::ranges::all_of(wanted, [&](const auto& entry) {
        if (entry.first == "zone" && equal_ignoring_case(entry.second, zone)) return true;
        const auto own = metadata.find(entry.first);
        return own != metadata.end() && own->second == entry.second;
    });
}

}  // namespace gatehouse::upstream
