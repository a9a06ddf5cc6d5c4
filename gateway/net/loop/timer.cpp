#include "net/loop/timer.hpp"

#include <algorithm>

namespace gatehouse::net {
namespace {

std::int64_t tick_at(TimePoint time) {
    return time.time_since_epoch() / TimerWheel::tick;
}

TimePoint start_of(std::int64_t tick_number) {
    return TimePoint{tick_number * TimerWheel::tick};
}

}  // namespace

TimerWheel::TimerWheel(TimePoint now) : slots_(slot_count), now_{now}, last_fired_tick_{tick_at(now)} {}

[[gnu::flatten]] void TimerWheel::insert(Timer& timer) {
    // A deadline beyond the wheel's reach waits in the farthest slot and is placed again from there.
    const std::int64_t present = std::max(last_fired_tick_, tick_at(now_));
    const std::int64_t due = std::clamp(tick_at(timer.deadline_) + 1, present + 1, present + slot_count - 1);
    timer.unlink();
    slot(due).push_back(timer);
    timer.earliest_in_its_slot_ = start_of(due - 1);
    next_due_ = std::min(next_due_, start_of(due));
}

void TimerWheel::fire_due_timers() {
    if (now_ < next_due_) return;

    Slot due;
    const std::int64_t present = tick_at(now_);
    const std::int64_t first = std::max(tick_at(next_due_), present - slot_count + 1);
    for (std::int64_t each = first; each <= present; ++each) due.splice(due.end(), slot(each));
    last_fired_tick_ = present;

    while (!due.empty()) {
        Timer& timer = take_first(due);
        if (!timer.is_running_) continue;
        if (timer.deadline_ > now_) {
            insert(timer);
        } else {
            timer.is_running_ = false;
            timer.on_expiry_();
        }
    }

    next_due_ = TimePoint::max();
    for (std::int64_t each = present + 1; each < present + slot_count; ++each) {
        if (slot(each).empty()) continue;
        next_due_ = start_of(each);
        break;
    }
}

TimerWheel::Slot& TimerWheel::slot(std::int64_t tick_number) {
    return slots_[static_cast<std::size_t>(tick_number) % slot_count];
}

}  // namespace gatehouse::net
