#include "resilience/rolling_count.hpp"

namespace gatehouse::resilience {
namespace {

constexpr unsigned count_bits = 20;
constexpr std::uint64_t count_mask = (1U << count_bits) - 1;
constexpr std::uint64_t number_mask = (1U << (64 - 2 * count_bits)) - 1;

std::uint64_t slice_number(Duration slice, TimePoint now) {
    return static_cast<std::uint64_t>(now.time_since_epoch() / slice) & number_mask;
}

}  // namespace

void RollingCount::add(bool is_marked, Duration window, TimePoint now) {
    const std::uint64_t number = slice_number(window / slice_count, now);
    const std::uint64_t one_more = is_marked ? (1U << count_bits) + 1 : 1;
    std::atomic<std::uint64_t>& slice = slices_.local()[number % slice_count];

    std::uint64_t seen = slice.load(std::memory_order_relaxed);
    std::uint64_t counted = 0;
    do {
        counted = seen >> (2 * count_bits) == number ? seen : number << (2 * count_bits);
        if ((counted & count_mask) == count_mask) return;  // A million events are sample enough.
    } while (!slice.compare_exchange_weak(seen, counted + one_more, std::memory_order_relaxed));
}

RollingCount::Counts RollingCount::sum(Duration window, TimePoint now) {
    const std::uint64_t newest = slice_number(window / slice_count, now);
    Counts counts;
    slices_.for_each([&](const auto& slices) {
        for (const std::atomic<std::uint64_t>& slice : slices) {
            const std::uint64_t word = slice.load(std::memory_order_relaxed);
            if (((newest - (word >> (2 * count_bits))) & number_mask) >= slice_count) continue;
            counts.total += word & count_mask;
            counts.marked += (word >> count_bits) & count_mask;
        }
    });
    return counts;
}

void RollingCount::clear() {
    slices_.for_each([](auto& slices) {
        for (std::atomic<std::uint64_t>& slice : slices) slice.store(0, std::memory_order_relaxed);
    });
}

}  // namespace gatehouse::resilience
