#pragma once

#include <vector>

#include "base/memory/living.hpp"
#include "net/loop/mailbox.hpp"
#include "net/loop/thread_pool.hpp"

namespace gatehouse::http {
class UrlResolver;
}

namespace gatehouse::filters {

class Buckets;
class KeyFetcher;
class KeyRing;
class Store;
class FilterStats;
struct RedisServer;

// What the filters of all configurations and apps share. It outlives them, and every loop.
struct SharedState : Pinned {
    explicit SharedState(net::Mailbox& control) : to_control_thread{control} {}

    net::Mailbox& to_control_thread;

    // The control thread's.
    Living<FilterStats> filter_stats;
    Living<KeyRing> key_rings;
    Living<Buckets> buckets;
    Living<RedisServer> redis_servers;
    Living<Store> stores;
    net::ThreadPool file_readers{"files", {.threads = 16, .queue = 10'000}};

    // Set before any request is served.
    std::vector<net::Loop*> workers;
    http::UrlResolver* resolver = nullptr;
    KeyFetcher* key_fetcher = nullptr;
};

}  // namespace gatehouse::filters
