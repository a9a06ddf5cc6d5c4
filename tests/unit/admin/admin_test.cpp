#include "admin/exposition.hpp"
#include "admin/recent.hpp"
#include "base/text/json.hpp"
#include "catch.hpp"

namespace gatehouse::admin {
namespace {

using telemetry::Meter;

void record(Meter& meter, int count, Duration duration, std::optional<Failure> failure = std::nullopt) {
    for (; count > 0; --count)
        meter.record(
            {.status = failure ? traits_of(*failure).status : 200, .failure = failure, .duration = duration});
}

TEST_CASE("a quantile lies within its bucket, in milliseconds") {
    Meter meter{{}};
    CHECK_FALSE(meter.read().milliseconds_at(0.5));
    record(meter, 90, 7ms);
    record(meter, 10, 1min);
    CHECK(meter.read().milliseconds_at(0.45) == 7.5);
    CHECK(meter.read().milliseconds_at(0.99) == 30'000);
}

TEST_CASE("every failure has a place in a meter, and the client's own are told apart") {
    Meter meter{{}};
    for (std::size_t index = 0; index < failure_count; ++index)
        record(meter, 1, 1ms, static_cast<Failure>(index));
    const Meter::Reading reading = meter.read();
    CHECK(reading.with(Failure::idle_timeout) == 1);
    CHECK(reading.failures() + reading.blamed_on(Blame::client) == failure_count);
}

TEST_CASE("what is recent leaves out what came before the first sample, and what is over ten seconds old") {
    const route::Snapshot snapshot{{.unrouted = std::make_shared<Meter>(Meter::Labels{})},
                                   std::make_shared<route::Routes>()};
    Recent recent;
    record(*snapshot.unrouted, 1000, 1ms);
    for (int second = 0; second <= 700; ++second) {
        recent.begin_sample(snapshot, TimePoint{1000h} + second * 1s, {});
        REQUIRE_FALSE(recent.sample_some());
        record(*snapshot.unrouted, 3, 1ms);
        if (second == 1) CHECK(recent.history().front().requests == 3);
    }
    CHECK(recent.of_route("").requests() == 30);
    CHECK(recent.history().size() == 600);
}

TEST_CASE("a label's value stays text") {
    CHECK(Exposition::labels({{"route", "a\"b\\c\nd"}, {"arm", ""}}) == R"(route="a\"b\\c\nd",arm="")");
}

TEST_CASE("what a successor is told of servers reads back the same") {
    // Released processes hand this over, so the text never changes.
    const auto text = parse_json(
        R"({"hosts":{"a":["192.0.2.1","2001:db8::1"]},"srv":{"_b":[["c:80",1,2]]},"registries":{"d":"{}"}})");
    REQUIRE(text);
    CHECK((discovery::HandoverState::from(*text).to_json() == *text));
}

}  // namespace
}  // namespace gatehouse::admin
