#pragma once

#include <mutex>

#include "net/loop/loop.hpp"

namespace gatehouse::net {

// A way to post to a loop for threads that may outlive it.
class Mailbox : Pinned {
public:
    // Null closes it.
    void deliver_to(Loop* loop) {
        const std::lock_guard lock{mutex_};
        loop_ = loop;
    }
    // While it is closed, `work` is destroyed without being run.
    void post(std::function<void()> work) {
        const std::lock_guard lock{mutex_};
        if (loop_ != nullptr) loop_->post(std::exchange(work, nullptr));
    }

private:
    std::mutex mutex_;
    Loop* loop_ = nullptr;
};

}  // namespace gatehouse::net
