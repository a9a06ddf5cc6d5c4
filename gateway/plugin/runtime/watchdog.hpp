#pragma once

#include <atomic>
#include <string_view>

#include "base/memory/pinned.hpp"
#include "base/time.hpp"
#include "plugin/runtime/stats.hpp"

namespace gatehouse::plugin {

// The steady clock to within a few milliseconds, at a fraction of the cost.
TimePoint coarse_now();

// Notices a plugin that holds one thread for too long, and logs and counts that once: while it lasts if
// another thread looks, and otherwise when it ends.
class Watchdog : Pinned {
public:
    static constexpr Duration longest_hold = 100ms;

    struct Activity {
        PluginStats& plugin;
        std::string_view hook;
        std::string_view route;
        const telemetry::Trace& trace;
    };

    explicit Watchdog(std::string thread) : thread_{std::move(thread)} {}

    // On the watched thread, around each stretch of a plugin's code. `activity` lasts until end().
    void begin(const Activity& activity, TimePoint now) {
        activity_ = &activity;
        since_.store(now, std::memory_order_release);
    }
    void end(TimePoint now);

    // From another thread.
    void look(TimePoint now);

private:
    // What `since_` is when it is not the time.
    static constexpr TimePoint idle = TimePoint::max();
    static constexpr TimePoint being_reported = idle - 1ns;

    void report(Duration held, std::string_view verb) const;

    std::string thread_;
    std::atomic<TimePoint> since_{idle};
    const Activity* activity_ = nullptr;
};

}  // namespace gatehouse::plugin
