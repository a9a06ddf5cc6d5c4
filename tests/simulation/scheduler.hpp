#pragma once

#include <fmt/core.h>

#include <map>
#include <random>

#include "check.hpp"
#include "net/loop/loop.hpp"

namespace gatehouse::simulation {

// A loop with a fake clock and no sockets. Its seed decides everything that the fakes do, in what order, and
// which of their events share a turn.
class Scheduler final : public net::Loop {
public:
    explicit Scheduler(std::uint64_t seed) : engine_{seed} { update_clock(); }

    // With this, no fake stalls for good and no timeout is near, so a stream that hangs is the gateway's
    // fault.
    bool is_patient = false;

    std::size_t below(std::size_t limit) { return engine_() % limit; }
    bool chance(std::size_t percent) { return below(100) < percent; }
    template <typename T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }
    // The longest that one fake takes for a step.
    Duration draw_pace() { return one_of<Duration>({0ms, 0ms, 1ms, 4ms, 20ms, 100ms}); }

    void within(Duration pace, std::function<void()> event) {
        events_.emplace(clock_ + 1us * below(static_cast<std::size_t>(pace / 1us) + 1), std::move(event));
    }
    void post(std::function<void()> work) override { posts_.push_back(std::move(work)); }
    TimePoint read_clock() const override { return clock_; }
    Duration elapsed() const { return clock_ - start; }

    void take_turn() {
        const TimePoint next_event = events_.empty() ? TimePoint::max() : events_.begin()->first;
        if (yielded_.empty() && posts_.empty())
            clock_ = std::max(clock_, std::min({next_event, timers().next_due(), clock_ + 10s}));
        if (chance(30)) clock_ += 1us * below(3000);
        update_clock();

        LinkedList<net::Task> continued;
        continued.swap(yielded_);
        while (!events_.empty() && events_.begin()->first <= clock_) {
            events_.extract(events_.begin()).mapped()();
            if (chance(30)) break;
        }
        for (const auto& work : std::exchange(posts_, {})) work();
        run_tasks_and_timers(continued);
    }

    template <typename... Arguments>
    void trace(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
        if (is_tracing)
            fmt::print(stderr, "{:>9} µs  {}\n", elapsed() / 1us,
                       fmt::format(format, std::forward<Arguments>(arguments)...));
    }

private:
    // After any real uptime, since the timer wheel begins at that.
    static constexpr TimePoint start{24h * 365 * 20};

    std::mt19937_64 engine_;
    TimePoint clock_ = start;
    std::multimap<TimePoint, std::function<void()>> events_;
    std::vector<std::function<void()>> posts_;
};

}  // namespace gatehouse::simulation
