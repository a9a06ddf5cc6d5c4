#include "http/backend_connection.hpp"

#include "net/tls_session.hpp"

namespace gatehouse::http {

BackendConnection::BackendConnection(Home home, const Origin& origin) : home_{home} {
    ++home_.pool.connections;
    ++load().open_connections;
    dialer_.start(origin.addresses, home_.pool.settings.connect_timeout);
}

void BackendConnection::on_dialed(net::Dialer::Outcome outcome) {
    if (!outcome) return close(outcome.error());
    socket_.open(std::move(*outcome), nullptr);
    state_ = State::connected;
    on_connected();
}

void BackendConnection::close(Failure why) {
    if (std::exchange(state_, State::closed) == State::closed) return;
    dialer_.cancel();
    socket_.close();
    idle_timer_.stop();
    loop().dispose(*this);

    // The accounts are settled first, because an aborted stream may at once be retried through this pool.
    ListLink<AvailableConnections>::unlink();
    if (busy_) --load().busy_connections.local();
    --load().open_connections;
    if (--home_.pool.connections == 0) home_.pools.pools_.erase(&load());
    abort_streams(why);
}

void BackendConnection::set_available(bool available) {
    ListLink<AvailableConnections>::unlink();
    if (available && !is_closed()) home_.pool.available.push_front(*this);
}

void BackendConnection::set_busy(bool busy) {
    if (is_closed() || std::exchange(busy_, busy) == busy) return;
    load().busy_connections.local().fetch_add(busy ? 1 : -1, std::memory_order_relaxed);
    if (busy) return idle_timer_.stop();
    if (load().open_connections > home_.pool.settings.max_connections) return close(Failure::pool_full);
    close_when_idle_too_long();
}

}  // namespace gatehouse::http
