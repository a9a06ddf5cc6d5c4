#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "net/tcp/address.hpp"

namespace gatehouse::net {

// The PROXY protocol, versions 1 and 2: a load balancer's word on whom a connection is really from.
struct ProxyHeader {
    enum class Status : std::uint8_t { incomplete, invalid, complete };

    Status status;
    std::size_t size = 0;
    std::optional<IpAddress> source;  // None for the balancer's own connections, such as health checks.
};

// `bytes` is all that a connection has sent so far. A header is at most 4 KiB.
ProxyHeader parse_proxy_header(std::string_view bytes);

}  // namespace gatehouse::net
