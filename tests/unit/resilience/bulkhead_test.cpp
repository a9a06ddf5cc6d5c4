#include "resilience/bulkhead.hpp"

#include <deque>

#include "catch.hpp"
#include "resilience/retry.hpp"

namespace gatehouse::resilience {
namespace {

using Entry = Bulkhead::Place::Entry;

struct WithBulkhead {
    WithBulkhead() { bulkhead->configure({.max_concurrent = 1, .queue = 3}); }

    Entry enter(std::size_t worker) {
        const char name = static_cast<char>('a' + places.size());
        return places.emplace_back([this, name] { admitted += name; }).enter(*bulkhead, worker, post);
    }
    void run_workers() {
        for (; !posted.empty(); posted.pop_front()) posted.front()();
    }

    std::shared_ptr<Bulkhead> bulkhead = std::make_shared<Bulkhead>(2);
    std::deque<std::function<void()>> posted;
    Bulkhead::Post post = [this](std::function<void()> work) { posted.push_back(std::move(work)); };
    std::string admitted;
    std::deque<Bulkhead::Place> places;
};

TEST_CASE_METHOD(WithBulkhead,
                 "a bulkhead's queue is bounded, and first come first served over all workers") {
    CHECK(enter(0) == Entry::admitted);
    for (const std::size_t worker : {1U, 0U, 1U}) CHECK(enter(worker) == Entry::queued);
    CHECK(enter(0) == Entry::refused);
    for (Bulkhead::Place& place : places) {
        CHECK(bulkhead->active() <= 1);
        place.leave();
        run_workers();
    }
    CHECK(admitted == "bcd");
    CHECK(bulkhead->active() == 0);
}

TEST_CASE_METHOD(WithBulkhead, "a waiter that leaves as it is being woken hands its turn on") {
    for (const std::size_t worker : {0U, 0U, 1U}) enter(worker);
    places[0].leave();
    places[1].leave();
    run_workers();
    CHECK(admitted == "c");
    CHECK(bulkhead->queued() == 0);
}

TEST_CASE_METHOD(WithBulkhead, "a raised limit lets waiters in, and a lowered one turns nobody out") {
    for (const std::size_t worker : {0U, 1U, 0U}) enter(worker);
    bulkhead->configure({.max_concurrent = 3});
    run_workers();
    CHECK(admitted == "bc");
    bulkhead->configure({.max_concurrent = 1});
    CHECK(bulkhead->active() == 3);
    CHECK(enter(0) == Entry::refused);
}

TEST_CASE("the retry budget is a share of recent requests, and never under 30") {
    const auto retries_after = [](RetryBudget& budget, int requests, TimePoint now) {
        for (int count = 0; count < requests; ++count) budget.note_request(now);
        int retries = 0;
        while (budget.take_retry(20, now)) ++retries;
        return retries;
    };
    RetryBudget budget;
    const TimePoint start{1000h};
    CHECK(retries_after(budget, 1000, start) == 200);
    CHECK(retries_after(budget, 0, start + 5s) == 0);
    CHECK(retries_after(budget, 1, start + 12s) == 30);
}

TEST_CASE("back-off doubles, with up to half as much again, up to its limit") {
    const RetrySettings retry{.first_backoff = 100ms, .longest_backoff = 500ms};
    CHECK(retry.backoff(1, 0) == 100ms);
    CHECK(retry.backoff(2, 1) == 300ms);
    CHECK(retry.backoff(9, 0) == 500ms);
    CHECK(RetrySettings{}.backoff(3, 0.5) == 0s);
}

}  // namespace
}  // namespace gatehouse::resilience
