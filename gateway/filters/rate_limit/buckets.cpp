#include "filters/rate_limit/buckets.hpp"

#include <atomic>
#include <span>

#include "base/text/text.hpp"
#include "config/units.hpp"

namespace gatehouse::filters {

Result<Rate> Rate::parse(std::string_view text) {
    const auto count = parse_digits<std::uint32_t>(trim(take_until(text, '/')));
    std::string unit = lower_case(trim(text));
    if (lists("sec,second,min,minute,hour,day", unit)) unit.resize(1);
    const auto period =
        config::parse_duration(!unit.empty() && decimal_digits.has(unit[0]) ? unit : "1" + unit);
    if (!count || *count == 0 || unit.empty() || !period || *period <= 0s)
        return Error{R"(expected a rate such as "100/s", "1000/h" or "5/10s")"};
    if (*period / *count < 100ns || *period > std::chrono::days{366})
        return Error{"a rate is at most ten million a second, and counts over at most a year"};
    return Rate{*period / *count, *count};
}

Buckets::Buckets(std::size_t max_keys, Clock clock)
    : clock_{std::move(clock)},
      sets_{(2 * max_keys + slots - 1) / slots},
      slots_{static_cast<Slot*>(std::calloc(sets_ * slots, sizeof(Slot))), &std::free} {
    if (!slots_) throw std::bad_alloc{};
}

// Two workers with the same new key choose the same place, so one of them fails to swap, and starts over.
Admission Buckets::ask(std::uint64_t key, const Rate& rate, bool takes) {
    const std::span<Slot> set{&slots_[key % sets_ * slots], slots};
    while (true) {
        Slot* place = nullptr;
        Slot seen{};
        for (Slot& slot : set) {
            const Slot now_there = std::atomic_ref{slot}.load();
            if (place == nullptr || now_there.key == key || now_there.full_at < seen.full_at)
                std::tie(place, seen) = std::pair{&slot, now_there};
            if (now_there.key == key) break;
        }

        // Read after the slot, so that it is never earlier than another worker's was.
        const Duration now = clock_().time_since_epoch();
        // A reload may have made the bucket smaller. A debt from a far slower rate means nothing under this
        // one.
        const Duration owed = seen.key == key ? std::max<Duration>(seen.full_at - now, 0s) : 0s;
        const Duration debt = owed > 2 * rate.capacity() ? 0s : std::min(owed, rate.capacity());
        const bool is_admitted = debt + rate.interval <= rate.capacity();
        const Admission admission{is_admitted, is_admitted ? debt + rate.interval : debt};
        const Slot next{key, now + admission.debt};
        if (is_admitted ? !takes : next.full_at == seen.full_at) return admission;
        if (std::atomic_ref{*place}.compare_exchange_strong(seen, next)) return admission;
    }
}

}  // namespace gatehouse::filters
