#pragma once

#include <deque>
#include <list>
#include <string>

#include "catch.hpp"
#include "net/tcp/acceptor.hpp"
#include "net/tcp/connection.hpp"
#include "net/tcp/socket.hpp"

namespace gatehouse::net {

// A loop that takes a test's steps in order, each once its condition holds.
class SteppedLoop : public Loop {
public:
    void when(
        std::function<bool()> condition, std::function<void()> action = [] {}) {
        steps_.emplace_back(std::move(condition), std::move(action));
    }
    void then(std::function<void()> action) {
        when([] { return true; }, std::move(action));
    }
    void let_time_pass(Duration time) {
        const auto until = std::make_shared<TimePoint>();
        then([this, until, time] { *until = now() + time; });
        when([this, until] { return now() >= *until; });
    }

    // Once.
    void run_steps() {
        deadline_ = now() + 20s;
        poll_.start(0s);
        run();
        const std::size_t steps_not_reached = steps_.size();
        REQUIRE(steps_not_reached == 0);
    }

private:
    void poll() {
        for (; !steps_.empty() && steps_.front().first(); steps_.pop_front()) steps_.front().second();
        steps_.empty() || now() > deadline_ ? stop() : poll_.start(1ms);
    }

    std::deque<std::pair<std::function<bool()>, std::function<void()>>> steps_;
    TimePoint deadline_;
    Timer poll_{timers(), [this] { poll(); }};
};

// A TCP server on loopback that records what it gets, and says what the test has it say.
class ScriptedServer final : Acceptor::Handler {
public:
    struct Peer final : Connection::Handler {
        explicit Peer(Loop& loop) : connection{loop, *this} {}

        void on_data(std::string_view bytes) override { received += bytes; }
        void on_input_end(bool /*clean*/) override { has_left = true; }
        void on_output_lost() override {}
        void on_drained() override {}

        Connection connection;
        std::string received;
        bool has_left = false;
    };

    explicit ScriptedServer(Loop& loop) : loop_{loop} {}

    SocketAddress address() const { return local_address(*socket_); }
    std::size_t connection_count() const { return peers_.size(); }

    // These concern the latest connection.
    Peer& peer() { return peers_.back(); }
    bool has_received(std::string_view text) const {
        return !peers_.empty() && peers_.back().received.find(text) != std::string::npos;
    }
    void send(std::string_view bytes) { peer().connection.output().append(bytes); }

private:
    bool has_room() override { return true; }
    void make_room() override {}
    void on_accepted(FileDescriptor socket, const SocketAddress& /*peer*/) override {
        peers_.emplace_back(loop_).connection.open(std::move(socket), nullptr);
    }

    Loop& loop_;
    std::shared_ptr<const FileDescriptor> socket_ = std::make_shared<const FileDescriptor>(
        std::move(*listen_on({*IpAddress::parse("127.0.0.1"), 0}, false)));
    Acceptor acceptor_{loop_, socket_, *this};
    std::list<Peer> peers_;
};

}  // namespace gatehouse::net
