#include "proxy/upstream/timeouts.hpp"

#include "catch.hpp"

namespace gatehouse::proxy {
namespace {

struct WithTimeouts {
    void pass(Duration time) {
        wheel.set_now(wheel.now() + time);
        wheel.fire_due_timers();
    }

    net::TimerWheel wheel{TimePoint{1000h}};
    std::vector<Failure> expired;
    Timeouts timeouts{wheel, 10s, 4s, [this](Failure why) { expired.push_back(why); }};
};

TEST_CASE_METHOD(WithTimeouts, "the queue and all attempts share the response timeout") {
    timeouts.begin(Timeouts::Phase::queued);
    pass(5s);
    for (int attempt = 0; attempt < 2; ++attempt) {
        timeouts.begin(Timeouts::Phase::attempt);
        pass(4100ms);
    }
    CHECK(expired == std::vector{Failure::attempt_timeout, Failure::response_timeout});
}

TEST_CASE_METHOD(WithTimeouts, "no timeout runs during a pause") {
    timeouts.begin(Timeouts::Phase::attempt);
    timeouts.pause();
    pass(1min);
    timeouts.run();
    pass(3s);
    timeouts.end_phase();
    CHECK(expired.empty());
    CHECK(timeouts.left() == 7s);
}

}  // namespace
}  // namespace gatehouse::proxy
