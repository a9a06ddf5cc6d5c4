#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/memory/sharded.hpp"
#include "base/time.hpp"

namespace gatehouse::resilience {

// How many events the last `window` had, and how many of them were marked. For every worker, without a lock.
class RollingCount {
public:
    struct Counts {
        std::uint64_t total = 0;
        std::uint64_t marked = 0;
    };

    void add(bool is_marked, Duration window, TimePoint now);
    Counts sum(Duration window, TimePoint now);
    void clear();

private:
    // Each slice of the window is one word: its number and the two counts.
    static constexpr std::size_t slice_count = 8;
    Sharded<std::array<std::atomic<std::uint64_t>, slice_count>> slices_;
};

}  // namespace gatehouse::resilience
