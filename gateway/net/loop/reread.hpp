#pragma once

#include "net/loop/mailbox.hpp"
#include "net/loop/thread_pool.hpp"

namespace gatehouse::net {

// Reads something again on another thread, and hands the result to its loop. One reading is under way at a
// time, and however often it is asked for meanwhile, one more follows.
class Reread : Pinned {
public:
    struct Reading {
        std::function<void()> read;  // It may block, and may outlive the Reread.
        std::function<void()> take;  // On the loop, unless the Reread is gone. It must not destroy that.
    };

    // The loop and the pool outlive it. `prepare` is called on the loop.
    Reread(Loop& loop, ThreadPool& pool, std::function<Reading()> prepare);
    ~Reread() { mailbox_->deliver_to(nullptr); }

    void start();

private:
    ThreadPool& pool_;
    std::function<Reading()> prepare_;
    std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
    std::shared_ptr<Reread*> self_ = std::make_shared<Reread*>(this);
    bool is_reading_ = false;
    bool is_wanted_again_ = false;
};

}  // namespace gatehouse::net
