#include "plugin/runtime/watchdog.hpp"

#include <ctime>

#include "telemetry/log.hpp"

namespace gatehouse::plugin {

TimePoint coarse_now() {
    timespec time{};
    ::clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return TimePoint{time.tv_sec * 1s + time.tv_nsec * 1ns};
}

// The activity must stay while it is being reported, which takes microseconds and follows a far longer stall.
void Watchdog::end(TimePoint now) {
    TimePoint since = since_;
    while (since == being_reported || !since_.compare_exchange_weak(since, idle)) since = since_;
    if (since < now - longest_hold) report(now - since, "held");
}

void Watchdog::look(TimePoint now) {
    TimePoint since = since_;
    if (since >= now - longest_hold || !since_.compare_exchange_strong(since, being_reported)) return;
    report(now - since, "has held");
    since_ = idle;
}

void Watchdog::report(Duration held, std::string_view verb) const {
    ++activity_->plugin.stalls;
    log::warn(activity_->trace, "plugin {} {} {} for {} ms in {}{}{}; blocking work belongs in offload",
              activity_->plugin.name, verb, thread_, held / 1ms, activity_->hook,
              activity_->route.empty() ? "" : " on route ", activity_->route);
}

}  // namespace gatehouse::plugin
