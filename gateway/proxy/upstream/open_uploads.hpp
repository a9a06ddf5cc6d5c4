#pragma once

#include <functional>

#include "base/memory/linked_list.hpp"
#include "base/time.hpp"
#include "http/client/origin.hpp"
#include "proxy/replay_buffer.hpp"

namespace gatehouse::proxy {

// One worker's uploads that each hold a connection to a backend. Without this, a few clients that trickle
// their bodies could fill a pool and keep everybody else out.
class OpenUploads : Pinned {
public:
    struct Entry : ListLink<Entry> {
        Entry(const ReplayBuffer& watched, std::function<void()> on_eviction)
            : upload{watched}, evict{std::move(on_eviction)} {}

        const ReplayBuffer& upload;
        std::function<void()> evict;  // Frees the connection.
        const http::Origin* origin = nullptr;
        TimePoint since;
    };

    // It stays until it is unlinked.
    void add(Entry& entry, const http::Origin& origin, TimePoint now);
    // Whether there was one.
    [[nodiscard]] bool evict_a_slow_one(const http::Origin& origin, TimePoint now);

private:
    LinkedList<Entry, Entry> entries_;
};

}  // namespace gatehouse::proxy
