#include "net/acceptor.hpp"

#include <sys/socket.h>

#include "net/socket.hpp"

namespace gatehouse::net {
namespace {

constexpr int batch_size = 32;
constexpr Duration pause_when_full = 10ms;

}  // namespace

Acceptor::Acceptor(Loop& loop, std::shared_ptr<const FileDescriptor> socket, Handler& handler)
    : socket_{std::move(socket)},
      handler_{handler},
      watch_{loop, [this](Watch::Events) { accept_batch(); }},
      look_again_{loop.timers(), [this] { listen(); }} {
    listen();
}

void Acceptor::listen() {
    if (!watch_.start(socket_->get(), {.readable = true})) look_again_.start(pause_when_full);
}

void Acceptor::accept_batch() {
    int accepted = 0;
    for (; accepted < batch_size && handler_.has_room(); ++accepted) {
        sockaddr_storage storage{};
        auto& peer = reinterpret_cast<sockaddr&>(storage);
        socklen_t size = sizeof storage;
        FileDescriptor socket{::accept4(socket_->get(), &peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC)};
        if (!socket && is_out_of_resources(errno)) break;
        if (!socket) return;
        handler_.on_accepted(std::move(socket), SocketAddress::from(peer));
    }
    if (accepted > 0) return;  // If more are waiting, the next turn says so.

    handler_.make_room();
    watch_.stop();
    look_again_.start(pause_when_full);
}

}  // namespace gatehouse::net
