#pragma once

#include <cstddef>

#include "net/address.hpp"

namespace gatehouse::http {

// Stands for a listening socket, so it stays the same when a reload renames the listener.
using ListenerId = std::size_t;

// The client's end of a connection. It outlives the connection's streams.
struct Peer {
    net::IpAddress address;
    net::IpText address_text{address};
    ListenerId listener = 0;
    bool is_secure = false;
};

}  // namespace gatehouse::http
