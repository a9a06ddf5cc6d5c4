#pragma once

#include <string>

#include "base/time.hpp"
#include "config/section.hpp"
#include "proxy/snapshot.hpp"

namespace gatehouse::server {

// The part of [gateway] that is about the process.
struct GatewaySettings {
    std::size_t workers = 1;
    config::Position workers_position;
    std::string state_dir;
    std::string zone;
    std::vector<net::SocketAddress> nameservers;
    Duration drain_timeout = 30s;
};

// Also stores in `snapshot` the part that requests need.
GatewaySettings parse_gateway(config::Section section, proxy::Snapshot& snapshot);

}  // namespace gatehouse::server
