#pragma once

#include <functional>
#include <vector>

#include "base/failure.hpp"
#include "base/file_descriptor.hpp"
#include "base/result.hpp"
#include "net/loop/loop.hpp"
#include "net/tcp/address.hpp"

namespace gatehouse::net {

// Connects to the first of a host's addresses that answers. The addresses share the time allowed, so one
// that swallows packets does not hide the rest. Calls back once, never from start().
class Dialer : Pinned {
public:
    using Outcome = Result<FileDescriptor, Failure>;

    Dialer(Loop& loop, std::function<void(Outcome)> on_done) : loop_{loop}, on_done_{std::move(on_done)} {}

    void start(std::vector<SocketAddress> addresses, Duration timeout);
    void cancel();
    // Whether it was not descriptors or memory that made it fail with `overloaded`.
    bool lacked_a_port() const { return lacked_a_port_; }

private:
    void try_next();
    void on_ready(Watch::Events events);
    void give_up_address(Failure why);

    Loop& loop_;
    std::function<void(Outcome)> on_done_;
    std::vector<SocketAddress> addresses_;
    std::size_t next_ = 0;
    TimePoint deadline_;
    Failure last_failure_ = Failure::dns_failed;
    bool lacked_a_port_ = false;

    FileDescriptor socket_;
    Watch watch_{loop_, [this](Watch::Events events) { on_ready(events); }};
    Timer timer_{loop_.timers(), [this] { give_up_address(Failure::connect_timeout); }};
    Task try_next_{[this] { try_next(); }};
};

}  // namespace gatehouse::net
