#pragma once

#include "base/memory/by_type.hpp"
#include "http/client/pools.hpp"
#include "net/loop/mailbox.hpp"

namespace gatehouse::filters {

// What one worker has for its filters. Only `loop.post()` and `mailbox` are for other threads.
struct WorkerContext : Pinned {
    WorkerContext(net::Loop& own_loop, http::Pools& own_pools, std::size_t own_index)
        : loop{own_loop}, pools{own_pools}, index{own_index} {
        mailbox->deliver_to(&loop);
    }
    ~WorkerContext() { mailbox->deliver_to(nullptr); }

    net::Loop& loop;
    http::Pools& pools;
    const std::size_t index;
    const std::shared_ptr<net::Mailbox> mailbox = std::make_shared<net::Mailbox>();
    ByType modules;  // What each type of filter keeps on this worker.
};

}  // namespace gatehouse::filters
