#include "server/control/change_queue.hpp"

#include <algorithm>

namespace gatehouse::server {

void ChangeQueue::submit(const std::string& name, Change change, const Command& command) {
    if (is_closed()) return reject_(command);
    if (command.is_signal() && has_waiting_signal(name)) return;
    if (!command.is_signal() && waiting_.size() >= max_waiting)
        return command.refuse("too many commands are waiting");
    waiting_.push_back({name, std::move(change), command});
    if (!is_busy_) finish();
}

void ChangeQueue::finish() {
    is_busy_ = false;
    current_ = {};
    while (!is_busy_ && !waiting_.empty()) {
        const Waiting next = std::move(waiting_.front());
        waiting_.pop_front();
        next.change(next.command);
        if (is_busy_) current_ = next.command;
    }
}

void ChangeQueue::close() {
    reject_(current_);
    close_after_current();
}

void ChangeQueue::close_after_current() {
    closed_.request_stop();
    current_ = {};
    for (const Waiting& each : std::exchange(waiting_, {})) reject_(each.command);
}

bool ChangeQueue::has_waiting_signal(std::string_view name) const {
    return std::ranges::any_of(
        waiting_, [&](const Waiting& each) { return each.name == name && each.command.is_signal(); });
}

}  // namespace gatehouse::server
