#include "filters/jwt/key_ring.hpp"

#include "filters/jwt/key_fetcher.hpp"

namespace gatehouse::filters {

bool KeyRing::refresh(std::size_t worker, net::Task& then) {
    Copy& copy = copies_[worker];
    if (shared_.workers[worker]->now() < copy.next_refresh) return false;
    copy.waiting.push_back(then);
    if (!std::exchange(copy.has_asked, true))
        shared_.to_control_thread.post([ring = shared_from_this()] {
            ring->shared_.modules.get<KeyRings>().fetcher->refresh_now(*ring);
        });
    return true;
}

void KeyRing::publish(const std::shared_ptr<const KeySet>& keys, TimePoint next_refresh) {
    key_count = keys ? keys->size() : 0;
    for (std::size_t worker = 0; worker < copies_.size(); ++worker) {
        net::Loop& loop = *shared_.workers[worker];
        loop.post([ring = shared_from_this(), &loop, worker, keys, next_refresh] {
            Copy& copy = ring->copies_[worker];
            copy.keys = keys;
            copy.next_refresh = next_refresh;
            copy.has_asked = false;
            while (!copy.waiting.empty()) loop.defer(take_first(copy.waiting));
        });
    }
}

}  // namespace gatehouse::filters
