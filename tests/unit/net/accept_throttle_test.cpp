#include "net/tcp/accept_throttle.hpp"

#include "catch.hpp"

namespace gatehouse::net {
namespace {

struct Throttled {
    AcceptThrottle::Round round_after(Duration pass, int taken, int abandoned_connections,
                                      bool has_emptied_queue) {
        const AcceptThrottle::Round round = throttle.begin_round(now += pass, caught_up_at);
        throttle.end_round(taken, round.looks_for_abandoned_connections ? abandoned_connections : 0,
                           has_emptied_queue);
        return round;
    }

    TimePoint now{1h};
    TimePoint caught_up_at;
    AcceptThrottle throttle;
};

TEST_CASE_METHOD(Throttled, "a long queue of patient clients is all let in") {
    for (int pass = 0; pass < 100; ++pass) REQUIRE(round_after(200ms, 32, 0, false).to_admit == 32);
    CHECK_FALSE(throttle.is_overrun());
}

TEST_CASE_METHOD(Throttled, "a client that half-closes is not taken for a leaver unless it has waited long") {
    for (int pass = 0; pass < 100; ++pass)
        REQUIRE_FALSE(round_after(1s, 1, 1, true).looks_for_abandoned_connections);
}

TEST_CASE_METHOD(Throttled, "once clients give up, few are let in while the loop lags, until it is calm") {
    for (int pass = 0; pass < 3; ++pass) round_after(200ms, 32, 32, false);
    REQUIRE(throttle.is_overrun());
    CHECK(round_after(200ms, 17, 0, true).to_admit == 1);
    CHECK(round_after(20ms, 17, 0, true).to_admit == 1);
    caught_up_at = now - 1ms;
    CHECK(round_after(20ms, 17, 0, true).to_admit == 32);
    round_after(100ms, 2, 0, true);
    CHECK(throttle.is_overrun());
    round_after(200ms, 1, 0, true);
    CHECK_FALSE(throttle.is_overrun());
}

TEST_CASE_METHOD(Throttled, "bursts with rest between them are no overload") {
    const bool empties_the_queue = GENERATE(true, false);
    for (int burst = 0; burst < 10; ++burst) {
        REQUIRE_FALSE(round_after(2s, 32, 32, empties_the_queue).looks_for_abandoned_connections);
        caught_up_at = now + 1ms;
    }
}

}  // namespace
}  // namespace gatehouse::net
