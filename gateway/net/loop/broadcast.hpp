#pragma once

#include <functional>
#include <vector>

#include "net/loop/loop.hpp"

namespace gatehouse::net {

// Sends work from one thread to each of several loops, in order.
class Broadcast : Pinned {
public:
    // Runs on each loop, and is told that loop's index.
    using Message = std::function<void(std::size_t index)>;

    explicit Broadcast(std::vector<Loop*> loops) : loops_{std::move(loops)} {}

    std::size_t size() const { return loops_.size(); }
    void send(Message message);

    // What is sent between these two arrives as one: a loop does nothing else in the middle of it.
    void hold() { is_holding_ = true; }
    void release();

private:
    std::vector<Loop*> loops_;
    std::vector<Message> held_;
    bool is_holding_ = false;
};

}  // namespace gatehouse::net
