#pragma once

#include "http/pools.hpp"
#include "net/connection.hpp"
#include "net/dialer.hpp"

namespace gatehouse::http {

// What connections to backends share whatever their protocol: connecting, idling and their pool's accounts.
// It starts to connect when it is made, and its output may be queued meanwhile.
class BackendConnection : public net::Disposable,
                          public ListLink<AvailableConnections>,
                          protected net::Connection::Handler {
public:
    struct Home {
        Pools& pools;
        Pools::Pool& pool;
    };

    virtual RequestSink& open_stream(ResponseSink& response) = 0;
    // Aborts whatever streams are still open, with `why`.
    void close(Failure why);

protected:
    BackendConnection(Home home, const Origin& origin);

    virtual void on_connected() = 0;
    virtual void abort_streams(Failure why) = 0;

    net::Loop& loop() { return home_.pools.loop_; }
    net::Connection& socket() { return socket_; }
    bool is_connected() const { return state_ == State::connected; }
    bool is_closed() const { return state_ == State::closed; }

    // Whether the pool may open another stream on it.
    void set_available(bool available);
    // Whether it carries any stream. One that does not may be closed at once.
    void set_busy(bool busy);
    // Closes it after the pool's idle timeout, unless it is made busy first.
    void close_when_idle_too_long() { idle_timer_.start(home_.pool.settings.idle_timeout); }

private:
    enum class State : std::uint8_t { connecting, connected, closed };

    void on_dialed(net::Dialer::Outcome outcome);
    OriginLoad& load() { return *home_.pool.load; }

    Home home_;
    net::Connection socket_{loop(), *this};
    net::Dialer dialer_{loop(), [this](net::Dialer::Outcome outcome) { on_dialed(std::move(outcome)); }};
    net::Timer idle_timer_{loop().timers(), [this] { close(Failure::idle_timeout); }};
    State state_ = State::connecting;
    bool busy_ = false;
};

}  // namespace gatehouse::http
