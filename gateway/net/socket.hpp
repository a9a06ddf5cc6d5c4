#pragma once

// TCP sockets as the gateway wants them: non-blocking, closed on exec, and without Nagle's delay.

#include "base/file_descriptor.hpp"
#include "base/result.hpp"
#include "net/address.hpp"

namespace gatehouse::net {

// Empty, with errno set, on failure.
FileDescriptor make_socket(const SocketAddress& address);

// With `v6_only`, an IPv6 wildcard leaves the port's IPv4 side to another socket.
Result<FileDescriptor> listen_on(const SocketAddress& address, bool v6_only);

// For one that another program has made.
void make_usable(const FileDescriptor& socket);

SocketAddress local_address(const FileDescriptor& socket);

// Whether errno says that this process or machine, not the peer, has run out of something.
bool is_out_of_resources(int error);

}  // namespace gatehouse::net
