#pragma once

// TCP sockets as the gateway wants them: non-blocking, closed on exec, and without Nagle's delay.

#include "base/file_descriptor.hpp"
#include "base/result.hpp"
#include "base/time.hpp"
#include "net/tcp/address.hpp"

namespace gatehouse::net {

// Empty, with errno set, on failure.
FileDescriptor make_socket(const SocketAddress& address);

// With `v6_only`, an IPv6 wildcard leaves the port's IPv4 side to another socket.
Result<FileDescriptor> listen_on(const SocketAddress& address, bool v6_only);

// Of connections that wait to be accepted. The kernel lowers it to net.core.somaxconn.
inline constexpr int longest_queue = 65535;
void set_queue_length(const FileDescriptor& listener, int length);

bool has_peer_left(const FileDescriptor& socket);

// By the kernel, which goes on sending what it has taken for as long as the peer reads.
Duration time_since_data_was_sent(const FileDescriptor& socket);

// For one that another program has made.
void make_usable(const FileDescriptor& socket);

SocketAddress local_address(const FileDescriptor& socket);

// Whether errno says that this process or machine, not the peer, has run out of something.
bool is_out_of_resources(int error);
// Whether connecting to `address` has failed with `error` because no local port is free.
bool is_out_of_ports(int error, const SocketAddress& address);

// Raises the limit on open descriptors as far as it goes, and returns it. It also has the kernel make its
// table large, since each doubling of that would stop a process with threads for many milliseconds. So it
// comes first.
std::size_t prepare_for_many_descriptors();

}  // namespace gatehouse::net
