#pragma once

#include "filters/rate_limit/redis_link.hpp"
#include "http/pools.hpp"
#include "net/mailbox.hpp"

namespace gatehouse::filters {

// What one worker has for its filters. Only `loop.post()` and `mailbox` are for other threads.
struct Workplace : Pinned {
    Workplace(net::Loop& own_loop, http::Pools& own_pools, std::size_t own_worker)
        : loop{own_loop}, pools{own_pools}, worker{own_worker} {
        mailbox->deliver_to(&loop);
    }
    ~Workplace() { mailbox->deliver_to(nullptr); }

    net::Loop& loop;
    http::Pools& pools;
    const std::size_t worker;
    const std::shared_ptr<net::Mailbox> mailbox = std::make_shared<net::Mailbox>();
    RedisLinks redis{loop, mailbox};
};

}  // namespace gatehouse::filters
