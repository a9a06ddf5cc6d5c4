#include "filters/rate_limit/buckets.hpp"

#include "base/stable_hash.hpp"
#include "catch.hpp"

namespace gatehouse::filters {
namespace {

struct WithBuckets {
    int admitted_of(int requests, std::uint64_t key, const Rate& rate) {
        int admitted = 0;
        while (requests-- > 0) admitted += buckets.take(key, rate).is_admitted ? 1 : 0;
        return admitted;
    }

    TimePoint now{1h};
    Buckets buckets{100, [this] { return now; }};
};

TEST_CASE("a rate is a number and a period") {
    CHECK(Rate::parse("100/s")->interval == 10ms);
    CHECK(Rate::parse("5 / 10s")->interval == 2s);
    CHECK(Rate::parse("60/Minute")->burst == 60);
    for (const char* const wrong :
         {"100", "0/s", "/s", "1/", "1/0s", "-1/s", "1.5/s", "1/week", "99999999/s", "1/400d"}) {
        CAPTURE(wrong);
        CHECK_FALSE(Rate::parse(wrong));
    }
}

TEST_CASE_METHOD(WithBuckets, "a bucket gives its burst at once, and then its rate") {
    const Rate rate{100ms, 5};
    CHECK(admitted_of(9, 1, rate) == 5);
    CHECK(admitted_of(9, 2, rate) == 5);
    now += 250ms;
    CHECK(buckets.peek(1, rate).is_admitted);
    CHECK(admitted_of(9, 1, rate) == 2);
    now += 1h;
    CHECK(admitted_of(9, 1, rate) == 5);
}

TEST_CASE_METHOD(WithBuckets, "a flood of new keys does not free one that is at its limit") {
    const Rate rate{1s, 3};
    REQUIRE(admitted_of(3, 7, rate) == 3);
    for (std::uint64_t index = 0; index < 10'000; ++index)
        REQUIRE(buckets.take(stable_mix(1, index), rate).is_admitted);
    CHECK(admitted_of(1, 7, rate) == 0);
}

TEST_CASE_METHOD(WithBuckets, "a raised rate does not leave a caller with the old one's debt") {
    REQUIRE(admitted_of(2, 1, {1h, 1}) == 1);
    CHECK(admitted_of(101, 1, {10ms, 100}) == 100);
}

}  // namespace
}  // namespace gatehouse::filters
