#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/memory/linked_list.hpp"
#include "base/memory/pinned.hpp"
#include "base/time.hpp"

namespace gatehouse::net {

class Timer;

// Every timer of one thread, and that thread's idea of the time. Starting, moving and stopping a timer
// cost a few instructions and no system call. Timers fire up to one tick late, and never early.
class TimerWheel : Pinned {
public:
    static constexpr Duration tick = 4ms;

    explicit TimerWheel(TimePoint now);

    TimePoint now() const { return now_; }
    void set_now(TimePoint now) { now_ = now; }
    void fire_due_timers();
    // Nothing fires before this.
    TimePoint next_due() const { return next_due_; }

private:
    friend class Timer;
    using Slot = LinkedList<Timer, Timer>;
    static constexpr std::int64_t slot_count = 4096;

    void insert(Timer& timer);
    Slot& slot(std::int64_t tick_number);

    std::vector<Slot> slots_;
    TimePoint now_;
    std::int64_t last_fired_tick_;
    TimePoint next_due_ = TimePoint::max();
};

// Calls back once for each start. Destroying it stops it. A stop or a later deadline is only noted, and the
// wheel acts on it when it comes round.
class Timer : public ListLink<Timer>, Pinned {
public:
    Timer(TimerWheel& wheel, std::function<void()> on_expiry)
        : wheel_{wheel}, on_expiry_{std::move(on_expiry)} {}

    // Replaces any earlier deadline.
    void start(Duration delay) {
        deadline_ = wheel_.now() + delay;
        is_running_ = true;
        if (!is_linked() || deadline_ < earliest_in_its_slot_) wheel_.insert(*this);
    }
    void stop() { is_running_ = false; }
    bool is_running() const { return is_running_; }
    Duration remaining() const { return deadline_ - wheel_.now(); }

private:
    friend class TimerWheel;

    TimerWheel& wheel_;
    std::function<void()> on_expiry_;
    TimePoint deadline_;
    TimePoint earliest_in_its_slot_;
    bool is_running_ = false;
};

}  // namespace gatehouse::net
