#pragma once

#include <boost/container/flat_map.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "config/section.hpp"
#include "net/tcp/address.hpp"

namespace gatehouse::upstream {

using Metadata = boost::container::flat_map<std::string, std::string>;

// A table whose values are texts.
Metadata parse_metadata(const config::Section& table);

// "host:port"
Result<net::HostPort> parse_server_address(std::string_view text);

// A server as a source lists it.
struct ListedServer {
    static constexpr std::uint32_t max_weight = 1000;

    net::HostPort endpoint;
    std::uint32_t weight = 1;
    std::vector<net::IpAddress> addresses;  // What the endpoint's host resolves to.
    std::string zone;                       // In lower case.
    Metadata metadata;
    std::string certificate_name;  // Where that is not the endpoint's host.
    std::uint16_t priority = 0;    // The lowest that can serve gets all traffic.
    bool is_secure = false;        // It speaks TLS, whatever its service says.
    bool is_in_doubt = false;      // Its registry has lost it, so it serves only while it takes connections.

    // Its zone counts as metadata.
    bool has_all(const Metadata& wanted) const;
    bool operator==(const ListedServer&) const = default;
};

}  // namespace gatehouse::upstream
