#include "plugin/runtime/fiber.hpp"

#include "catch.hpp"
#include "plugin/runtime/watchdog.hpp"

namespace gatehouse::plugin {
namespace {

struct Catcher {
    static void work(void* argument) {
        Catcher& self = *static_cast<Catcher*>(argument);
        try {
            try {
                throw std::runtime_error{self.thrown};
            } catch (...) {
                self.fiber->suspend();
                throw;
            }
        } catch (const std::exception& error) {
            self.caught = error.what();
        }
    }

    std::string thrown;
    std::string caught;
    std::unique_ptr<Fiber> fiber = Fiber::make();
};

TEST_CASE(
    "fibers that are suspended in their handlers each keep their own exception, and can be used again") {
    std::array<Catcher, 2> catchers{{{"first"}, {"second"}}};
    for (int round = 0; round < 2; ++round) {
        for (Catcher& each : catchers) {
            each.fiber->give(Catcher::work, &each);
            REQUIRE_FALSE(each.fiber->resume());
        }
        CHECK_FALSE(std::current_exception());
        for (Catcher& each : catchers) {
            REQUIRE(each.fiber->resume());
            CHECK(std::exchange(each.caught, "") == each.thrown);
        }
    }
}

TEST_CASE("a long hold is counted once, whoever notices it, and a short one never") {
    const TimePoint start{1000h};
    const telemetry::Trace trace;
    PluginStats stats;
    const Watchdog::Activity activity{stats, "on_request", "route", trace};
    Watchdog watchdog{"worker"};
    const auto stalls_after = [&](Duration look, Duration end) {
        watchdog.begin(activity, start);
        watchdog.look(start + look);
        watchdog.end(start + end);
        watchdog.look(start + 1h);
        return stats.stalls.exchange(0);
    };
    CHECK(stalls_after(50ms, 100ms) == 0);
    CHECK(stalls_after(50ms, 101ms) == 1);
    CHECK(stalls_after(101ms, 5s) == 1);
}

}  // namespace
}  // namespace gatehouse::plugin
