#pragma once

#include <deque>
#include <stop_token>

#include "server/control/command.hpp"

namespace gatehouse::server {

// Lets one change be made at a time, in the order of arrival. It does no I/O. It begins busy, with the start.
class ChangeQueue : Pinned {
public:
    using Change = std::function<void(const Command&)>;
    static constexpr std::size_t max_waiting = 100;

    // `reject` answers a command that comes too late.
    explicit ChangeQueue(Change reject) : reject_{std::move(reject)} {}

    // A change is over when it returns, unless it has called hold(). Of signals with one name, one waits.
    void submit(const std::string& name, Change change, const Command& command);
    // The change that is being made goes on until finish().
    void hold() { is_busy_ = true; }
    void finish();
    // Rejects the change that is being made, those that wait, and all that come later.
    void close();
    // The same, but the change that is being made will be answered by its maker.
    void close_after_current();

    bool is_closed() const { return closed_.stop_requested(); }
    // Tells another thread whether it is closed.
    std::stop_token stop_token() const { return closed_.get_token(); }
    bool has_waiting_signal(std::string_view name) const;

private:
    struct Waiting {
        std::string name;
        Change change;
        Command command;
    };

    Change reject_;
    std::deque<Waiting> waiting_;
    Command current_;
    bool is_busy_ = true;
    std::stop_source closed_;
};

}  // namespace gatehouse::server
