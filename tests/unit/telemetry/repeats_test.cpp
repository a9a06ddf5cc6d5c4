#include "telemetry/repeats.hpp"

#include "catch.hpp"

namespace gatehouse::telemetry {

TEST_CASE("a message is written five times in a period, and then counted") {
    Repeats repeats;
    const TimePoint start{1h};
    int written = 0;
    for (int i = 0; i < 100; ++i) written += repeats.admits(&repeats, Level::warn, "down", start) ? 1 : 0;
    CHECK(written == 5);
    CHECK(repeats.admits(&repeats, Level::warn, "another", start));
    CHECK(repeats.take_summaries(start + 9s).empty());

    const auto summaries = repeats.take_summaries(start + 10s);
    REQUIRE(summaries.size() == 1);
    CHECK(summaries.front().text == "repeated 95 more times in 10 s: down");
    CHECK(repeats.admits(&repeats, Level::warn, "down", start + 10s));
}

TEST_CASE("a flood of different messages from one place leaves the other places their say") {
    Repeats repeats;
    int written = 0;
    for (int i = 0; i < 1000; ++i)
        written += repeats.admits(&repeats, Level::warn, std::to_string(i), {}) ? 1 : 0;
    CHECK(written == 256);
    CHECK(repeats.admits(&written, Level::warn, "elsewhere", {}));
    CHECK(repeats.take_summaries(TimePoint::max()).at(0).text ==
          "left out 744 more lines in 10 s, like this one: 256");
}

}  // namespace gatehouse::telemetry
