#include <thread>

#include "catch.hpp"
#include "config/toml_text.hpp"
#include "resilience/breaker.hpp"
#include "resilience/status_set.hpp"

namespace gatehouse::resilience {
namespace {

using enum Breaker::State;
using enum Breaker::Outcome;
using Change = Breaker::Change;

struct WithBreaker {
    Breaker::Permit admit() { return breaker.admit(settings, now); }
    Change record(Breaker::Permit& permit, Breaker::Outcome outcome) const {
        return permit.record(outcome, settings, now);
    }

    // What the last of the calls changed.
    Change call(Breaker::Outcome outcome, int times = 1) {
        Change change = Change::none;
        for (int count = 0; count < times; ++count) {
            Breaker::Permit permit = admit();
            REQUIRE(permit);
            change = record(permit, outcome);
        }
        return change;
    }

    Breaker::Permit trip_and_probe() {
        REQUIRE(call(failure, 4) == Change::opened);
        now += settings.open_for;
        Breaker::Permit probe = admit();
        REQUIRE(probe.is_probe());
        return probe;
    }

    BreakerSettings settings{.min_requests = 4, .error_percent = 50, .window = 8s, .open_for = 2s};
    TimePoint now{1000h};
    Breaker breaker;
};

TEST_CASE_METHOD(WithBreaker, "a breaker waits for enough calls, even if the last is a success") {
    CHECK(call(failure, 3) == Change::none);
    CHECK(call(success) == Change::opened);
    CHECK_FALSE(admit());
}

TEST_CASE_METHOD(WithBreaker, "a breaker opens at exactly its share of failures") {
    call(success, 5);
    CHECK(call(failure, 4) == Change::none);
    CHECK(call(failure) == Change::opened);
}

TEST_CASE_METHOD(WithBreaker, "failures count only while they are in the window") {
    call(failure, 3);
    SECTION("just inside") {
        now += 7s;
        CHECK(call(failure) == Change::opened);
    }
    SECTION("just outside") {
        now += 8s;
        CHECK(call(failure, 3) == Change::none);
    }
}

TEST_CASE_METHOD(WithBreaker, "a tripped breaker lets exactly one probe through after cooling down") {
    call(failure, 4);
    now += 1999ms;
    CHECK_FALSE(admit());

    now += 1ms;
    Breaker::Permit probe = admit();
    CHECK(breaker.state() == half_open);
    CHECK_FALSE(admit());

    CHECK(record(probe, success) == Change::closed);
    CHECK(call(failure, 3) == Change::none);
}

TEST_CASE_METHOD(WithBreaker, "a probe that fails starts the wait afresh") {
    Breaker::Permit probe = trip_and_probe();
    now += 1s;
    CHECK(record(probe, failure) == Change::opened);
    now += 1999ms;
    CHECK_FALSE(admit());
    now += 1ms;
    CHECK(admit().is_probe());
}

TEST_CASE_METHOD(WithBreaker, "a call from before the trip decides nothing") {
    Breaker::Permit slow = admit();
    Breaker::Permit slower = admit();
    Breaker::Permit probe = trip_and_probe();
    CHECK(record(slow, success) == Change::none);
    CHECK(breaker.state() == half_open);

    record(probe, success);
    call(failure, 3);
    CHECK(record(slower, failure) == Change::none);
    CHECK(breaker.state() == closed);
}

TEST_CASE_METHOD(WithBreaker, "a probe's slot moves with its permit, and is freed when that ends") {
    Breaker::Permit kept;
    {
        Breaker::Permit probe = trip_and_probe();
        kept = std::move(probe);
    }
    CHECK_FALSE(admit());

    kept = {};
    CHECK(admit().is_probe());
    CHECK(admit().is_probe());
}

TEST_CASE_METHOD(WithBreaker, "a probe that gave up its slot decides only while the slot is free") {
    Breaker::Permit first = trip_and_probe();
    first.give_up_probe();
    SECTION("free") {
        CHECK(record(first, success) == Change::closed);
    }
    SECTION("taken") {
        Breaker::Permit second = admit();
        CHECK(record(first, success) == Change::none);
        CHECK_FALSE(admit());
        CHECK(record(second, failure) == Change::opened);
    }
}

TEST_CASE_METHOD(WithBreaker, "a permit counts once") {
    Breaker::Permit permit = admit();
    for (int count = 0; count < 10; ++count) record(permit, failure);
    CHECK(breaker.state() == closed);
}

TEST_CASE_METHOD(WithBreaker, "the calls of all threads count together, and none is lost") {
    settings.min_requests = 4001;
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
        thread = std::jthread{[this] {
            for (int count = 0; count < 1000; ++count) admit().record(failure, settings, now);
        }};
    }
    threads.clear();
    CHECK(breaker.state() == closed);
    CHECK(call(failure) == Change::opened);
}

TEST_CASE("a status set holds single statuses and whole classes") {
    config::TomlText toml{"on = [429, '5xx']"};
    const StatusSet set = StatusSet::parse(toml["on"]);
    CHECK(toml.messages().empty());
    for (int status = -1; status < 700; ++status) {
        REQUIRE(set.has(status) == (status == 429 || status / 100 == 5));
    }
}

TEST_CASE("a status set takes only errors") {
    config::TomlText toml{"on = [399, 600, '2xx', true, 400]"};
    CHECK(StatusSet::parse(toml["on"]).has(400));
    CHECK(toml.diagnostics.in_file_order().size() == 4);
}

}  // namespace
}  // namespace gatehouse::resilience
