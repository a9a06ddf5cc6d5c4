#include "base/memory/sharded.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

namespace gatehouse::shards {

std::size_t count() {
    // Beyond this, the memory for thousands of routes matters more than the contention.
    constexpr unsigned most = 8;
    static const std::size_t shards = std::clamp(std::thread::hardware_concurrency(), 1U, most);
    return shards;
}

std::size_t take_next() {
    static std::atomic<std::size_t> next{0};
    return next++ % count();
}

}  // namespace gatehouse::shards
