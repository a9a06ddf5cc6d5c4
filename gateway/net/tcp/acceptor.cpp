#include "net/tcp/acceptor.hpp"

#include <sys/socket.h>

#include "net/tcp/socket.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::net {
namespace {

constexpr Duration pause_when_full = 10ms;

}  // namespace

Acceptor::Acceptor(Loop& loop, std::shared_ptr<const FileDescriptor> socket, Handler& handler)
    : loop_{loop},
      socket_{std::move(socket)},
      handler_{handler},
      watch_{loop, [this](Watch::Events) { accept_batch(); }},
      look_again_{loop.timers(), [this] { listen(); }} {
    listen();
}

Acceptor::~Acceptor() {
    if (has_short_queue_) set_queue_length(*socket_, longest_queue);
}

void Acceptor::note_room() {
    if (!look_again_.is_running()) return;
    look_again_.stop();
    listen();
}

void Acceptor::listen() {
    if (!watch_.start(socket_->get(), {.readable = true})) look_again_.start(pause_when_full);
}

void Acceptor::accept_batch() {
    const AcceptThrottle::Round round =
        throttle_.begin_round(loop_.now(), loop_.caught_up_at(), std::exchange(has_looked_away_, false));
    int taken = 0;
    int abandoned_connections = 0;
    bool is_empty = false;
    for (; taken < round.to_take && handler_.has_room(); ++taken) {
        sockaddr_storage storage{};
        auto& peer = reinterpret_cast<sockaddr&>(storage);
        socklen_t size = sizeof storage;
        FileDescriptor socket{::accept4(socket_->get(), &peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC)};
        is_empty = !socket && !is_out_of_resources(errno);
        if (!socket) break;
        if (round.looks_for_abandoned_connections && has_peer_left(socket)) {
            ++abandoned_connections;
        } else if (taken - abandoned_connections < round.to_admit) {
            handler_.on_accepted(std::move(socket), SocketAddress::from(peer));
        }
    }
    throttle_.end_round(taken, abandoned_connections, is_empty);
    follow_throttle();
    if (taken > 0 || is_empty) return;  // If more are waiting, the next turn says so.

    handler_.make_room();
    has_looked_away_ = true;
    watch_.stop();
    look_again_.start(pause_when_full);
}

void Acceptor::follow_throttle() {
    if (std::exchange(has_short_queue_, throttle_.is_overrun()) == throttle_.is_overrun()) return;
    set_queue_length(*socket_, has_short_queue_ ? AcceptThrottle::short_queue : longest_queue);
    if (!has_short_queue_ || loop_.now() < next_warning_) return;
    log::warn(
        "clients give up before they are accepted at {}; new connections are turned away while that lasts",
        local_address(*socket_).text());
    next_warning_ = loop_.now() + 10s;
}

}  // namespace gatehouse::net
