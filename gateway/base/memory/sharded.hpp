#pragma once

#include <cstddef>
#include <vector>

namespace gatehouse {

namespace shards {
std::size_t count();
// Threads take shards in turn as they first ask, so up to count() busy threads share none.
std::size_t take_next();
inline std::size_t of_this_thread() {
    thread_local const std::size_t shard = take_next();
    return shard;
}
}  // namespace shards

// A process-wide value that every request writes, split so that workers do not fight over a cache line.
// Threads may share a shard, so T is made of atomics.
template <typename T>
class Sharded {
public:
    T& local() { return shards_[shards::of_this_thread()].value; }

    template <typename Visit>
    void for_each(Visit visit) {
        for (Shard& shard : shards_) visit(shard.value);
    }

private:
    struct alignas(64) Shard {
        T value{};
    };

    std::vector<Shard> shards_{shards::count()};
};

}  // namespace gatehouse
