#include "http/client/backend_connection.hpp"

#include "http/shares/admission.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::http {

BackendConnection::BackendConnection(Home home, const Origin& origin, std::string_view protocol)
    : home_{home},
      tls_{origin.transport.tls},
      protocol_{protocol},
      connect_deadline_{loop().now() + pool().settings.connect_timeout} {
    ++pool().connections;
    ++load().open_connections;
    dialer_.start(origin.addresses, pool().settings.connect_timeout);
}

void BackendConnection::on_dialed(net::Dialer::Outcome outcome) {
    if (!outcome) {
        if (outcome.error() == Failure::overloaded && !dialer_.lacked_a_port()) {
            home_.pools.close_idle_connections();
            if (Admission* const admission = home_.pools.admission_) {
                using enum Shedder::Spare;
                Shedder& shedder = admission->shedder();
                if (!shedder.close_client_connections(idle, 1)) shedder.close_client_connections(slow, 1);
            }
        }
        return close(outcome.error());
    }
    connect_timer_.start(connect_deadline_ - loop().now());
    socket_.open(std::move(*outcome),
                 tls_ ? tls_->connect(pool().host, protocol_, pool().resumption) : nullptr);
    if (!tls_) finish_connecting();
}

void BackendConnection::finish_connecting() {
    // A server that knows nothing of ALPN speaks HTTP/1.
    if (tls_ && protocol_ == "h2" && socket_.tls()->protocol() != protocol_) {
        log::warn("{} does not offer HTTP/2 over TLS", pool().host);
        return close(Failure::upstream_tls);
    }
    state_ = State::connected;
    socket_.set_handler(*this);
    on_connected();
}

void BackendConnection::close(Failure why) {
    set_lasting(false);
    if (std::exchange(state_, State::closed) == State::closed) return;
    if (has_tls_failed()) {
        log::warn("TLS with {} failed: {}", pool().host, socket_.tls()->error());
        pool().resumption = nullptr;
    }
    dialer_.cancel();
    socket_.close_with_notice();
    connect_timer_.stop();
    idle_timer_.stop();
    loop().dispose(*this);

    // The accounts are settled first, because an aborted stream may at once be retried through this pool.
    ListLink<AvailableConnections>::unlink();
    ListLink<IdlePrivateConnections>::unlink();
    if (busy_) --load().busy_connections.local();
    --load().open_connections;
    --pool().connections;
    abort_streams(why);
}

void BackendConnection::set_available(bool available) {
    if (!available) return ListLink<AvailableConnections>::unlink();
    if (!is_closed() && !ListLink<AvailableConnections>::is_linked()) home_.available.push_front(*this);
}

void BackendConnection::set_busy(bool busy) {
    if (is_closed() || std::exchange(busy_, busy) == busy) return;
    load().busy_connections.local().fetch_add(busy ? 1 : -1, std::memory_order_relaxed);
    ListLink<IdlePrivateConnections>::unlink();
    if (busy) return idle_timer_.stop();
    if (is_private()) return wait_for_its_client();
    if (is_over_the_limit()) return close(Failure::pool_full);
    close_when_idle_too_long();
}

void BackendConnection::wait_for_its_client() {
    if (!login_->server) return close(Failure::client_closed);
    // Another gives way, or else nobody could finish a handshake while idle connections fill the pool.
    if (is_over_the_limit()) {
        if (!pool().available.empty() && !pool().available.back().is_busy()) {
            pool().available.back().close(Failure::pool_full);
        } else if (!pool().idle_private.empty()) {
            pool().idle_private.front().close(Failure::pool_full);
        }
    }
    pool().idle_private.push_back(*this);
    close_when_idle_too_long();
    login_->trim(Login::max_idle_connections);
}

}  // namespace gatehouse::http
