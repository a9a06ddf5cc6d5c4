#include "net/tcp/socket.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

namespace gatehouse::net {
namespace {

void set_option(const FileDescriptor& socket, int level, int option, int value) {
    ::setsockopt(socket.get(), level, option, &value, sizeof value);
}

}  // namespace

FileDescriptor make_socket(const SocketAddress& address) {
    const int family = address.ip.is_v4() ? AF_INET : AF_INET6;
    FileDescriptor socket{::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    // Accepted sockets inherit this.
    if (socket) set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    return socket;
}

Result<FileDescriptor> listen_on(const SocketAddress& address, bool v6_only) {
    const std::string what = "cannot listen on " + address.text();
    FileDescriptor socket = make_socket(address);
    if (!socket) return system_error(what);
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    if (!address.ip.is_v4()) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, v6_only ? 1 : 0);

    sockaddr_storage native{};
    const unsigned size = address.store(native);
    if (::bind(socket.get(), reinterpret_cast<sockaddr*>(&native), size) != 0) return system_error(what);
    if (::listen(socket.get(), longest_queue) != 0) return system_error(what);
    return socket;
}

void set_queue_length(const FileDescriptor& listener, int length) {
    ::listen(listener.get(), length);
}

bool has_peer_left(const FileDescriptor& socket) {
    pollfd closed{socket.get(), POLLRDHUP, 0};
    return ::poll(&closed, 1, 0) > 0;
}

Duration time_since_data_was_sent(const FileDescriptor& socket) {
    tcp_info about{};
    socklen_t size = sizeof about;
    ::getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &about, &size);
    return 1ms * about.tcpi_last_data_sent;
}

void make_usable(const FileDescriptor& socket) {
    ::fcntl(socket.get(), F_SETFL, ::fcntl(socket.get(), F_GETFL) | O_NONBLOCK);
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
}

SocketAddress local_address(const FileDescriptor& socket) {
    sockaddr_storage native{};
    socklen_t size = sizeof native;
    ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&native), &size);
    return SocketAddress::from(reinterpret_cast<sockaddr&>(native));
}

bool is_out_of_resources(int error) {
    return error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM;
}

// The error is the same where the machine has no address of that family, but then it is so for UDP too.
bool is_out_of_ports(int error, const SocketAddress& address) {
    if (error != EADDRNOTAVAIL) return false;
    sockaddr_storage native{};
    const unsigned size = address.store(native);
    const FileDescriptor probe{::socket(native.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
    return !probe || ::connect(probe.get(), reinterpret_cast<sockaddr*>(&native), size) == 0;
}

std::size_t prepare_for_many_descriptors() {
    constexpr rlim_t usual_most = 1U << 18U;
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
    const FileDescriptor highest{
        ::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, static_cast<int>(std::min(limit.rlim_max, usual_most) - 1))};
    return limit.rlim_max;
}

}  // namespace gatehouse::net
