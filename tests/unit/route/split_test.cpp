#include "route/split.hpp"

#include "catch.hpp"
#include "proxy/upstream/timeouts.hpp"

namespace gatehouse::proxy {
namespace {

std::string placements(std::initializer_list<std::int64_t> weights, route::ArmSet passed_over = {}) {
    std::vector<route::Arm> arms;
    for (const std::int64_t weight : weights)
        arms.push_back({.name = std::string(1, static_cast<char>('a' + arms.size())), .weight = weight});
    std::string names;
    for (std::uint64_t caller = 0; caller < 10'000; ++caller) {
        if (const auto index = route::place_among(arms, passed_over, caller)) names += arms[*index].name;
    }
    return names;
}

TEST_CASE("arms get callers by weight, and none with a weight of 0") {
    const std::string names = placements({90, 10, 0});
    CHECK(std::abs(std::ranges::count(names, 'b') - 1000) < 100);
    CHECK(std::ranges::count(names, 'c') == 0);
    CHECK(placements({90, 10, 0}, 0b011).empty());
}

TEST_CASE("raising an arm's weight only moves callers onto it") {
    CHECK(std::ranges::equal(placements({50, 5, 45}), placements({50, 40, 45}),
                             [](char before, char after) { return after == before || after == 'b'; }));
}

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
    timeouts.begin(Timeouts::Stage::waiting_for_a_turn);
    pass(5s);
    for (int attempt = 0; attempt < 2; ++attempt) {
        timeouts.begin(Timeouts::Stage::attempt);
        pass(4100ms);
    }
    CHECK(expired == std::vector{Failure::attempt_timeout, Failure::response_timeout});
}

TEST_CASE_METHOD(WithTimeouts, "no timeout runs during a pause") {
    timeouts.begin(Timeouts::Stage::attempt);
    timeouts.pause();
    pass(1min);
    timeouts.run();
    pass(3s);
    timeouts.end_stage();
    CHECK(expired.empty());
    CHECK(timeouts.left() == 7s);
}

}  // namespace
}  // namespace gatehouse::proxy
