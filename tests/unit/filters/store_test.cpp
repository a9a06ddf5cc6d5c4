#include "filters/cache/store.hpp"

#include <deque>

#include "catch.hpp"
#include "http/fields.hpp"

namespace gatehouse::filters {
namespace {

using ReplyKind = Store::Reply::Kind;

// Two workers, whose messages are delivered when the test says so.
struct WithStore {
    void deliver() {
        for (; !mail.empty(); mail.pop_front()) mail.front()();
    }
    void ask(std::size_t worker, std::optional<std::uint64_t> lead_from) {
        store->ask(url, {worker, lead_from, now},
                   [this](const Store::Reply& reply) { replies.push_back(reply.kind); });
        deliver();
    }
    void put(const Store::Key& key, std::size_t size, bool has_led = false) {
        const auto body = store->begin_body();
        REQUIRE(body->append(std::string(size, 'x')));
        const auto response = std::make_shared<StoredResponse>(
            http::ResponseHead{200}, StoredResponse::Asking{Sha256{}, request}, Freshness{}, body);
        store->conclude(0, key, {.has_led = has_led, .added = response, .stamp = store->stamp_of(key)});
        deliver();
    }

    std::deque<std::function<void()>> mail;
    std::shared_ptr<Store> store = std::make_shared<Store>(
        Store::Settings{100'000, 10'000, 5s, 2},
        [this](std::size_t, std::function<void()> work) { mail.push_back(std::move(work)); });
    const Store::Key url = Sha256::of({"/"});
    http::RequestHead request;
    TimePoint now;
    std::vector<ReplyKind> replies;
};

TEST_CASE_METHOD(WithStore, "one call fetches a URL while others wait, and then every worker recalls it") {
    ask(0, 0);
    ask(1, 0);
    ask(0, 0);
    REQUIRE(replies == std::vector{ReplyKind::leads});
    put(url, 10, true);
    CHECK(replies == std::vector{ReplyKind::leads, ReplyKind::goes_alone, ReplyKind::goes_alone});
    CHECK(store->recall(0, url)->variants.size() == 1);
    CHECK(store->recall(1, url) == store->recall(0, url));
}

TEST_CASE_METHOD(WithStore, "nobody waits for a call that has taken too long already") {
    ask(0, 0);
    now += 5s;
    ask(1, 0);
    CHECK(replies == std::vector{ReplyKind::leads, ReplyKind::goes_alone});
}

TEST_CASE_METHOD(WithStore,
                 "a write is seen before its message arrives, and spoils a fetch that began earlier") {
    put(url, 10);
    ask(1, std::nullopt);
    const Store::Conclusion earlier{.added = store->recall(1, url)->variants.at(0),
                                    .stamp = store->stamp_of(url)};
    store->invalidate(url);
    CHECK(store->recall(1, url) == nullptr);
    store->conclude(0, url, earlier);
    deliver();
    CHECK(store->url_count() == 0);
    CHECK(store->size() == 0);
}

TEST_CASE_METHOD(WithStore, "the store keeps to its size, and keeps what is used") {
    put(url, 1000);
    ask(1, std::nullopt);
    for (int count = 0; count < 500; ++count) {
        REQUIRE(store->recall(1, url) != nullptr);
        store->recall(1, url)->was_used = true;
        put(Sha256::of({std::to_string(count)}), 1000);
        REQUIRE(store->size() <= 100'000);
    }
    CHECK(store->url_count() > 40);
}

TEST_CASE_METHOD(WithStore, "bodies on their way in are bounded too") {
    CHECK_FALSE(store->begin_body()->reserve(10'001));
    std::vector<std::shared_ptr<StoredBody>> bodies{store->begin_body()};
    while (bodies.back()->reserve(10'000)) bodies.push_back(store->begin_body());
    CHECK(bodies.size() == 16);
    bodies.clear();
    CHECK(store->begin_body()->reserve(10'000));
}

std::optional<Freshness> freshness_with(http::FieldList fields, int status = 200) {
    return Freshness::of({.status = status, .headers = http::headers_of(fields)},
                         {{}, {}, WallTime{784'111'777s}}, {10s, 1min});
}

TEST_CASE("a lifetime comes from s-maxage, max-age, Expires or the default, in that order") {
    CHECK(freshness_with({{"cache-control", "max-age=5, S-MAXAGE=7"}})->lifetime == 7s);
    CHECK(freshness_with({{"cache-control", R"(x="max-age=1, a", max-age=5)"}, {"expires", "0"}})->lifetime ==
          5s);
    for (const char* const date :
         {"Sun, 06 Nov 1994 08:50:37 GMT", "Sunday, 06-Nov-94 08:50:37 GMT", "Sun Nov  6 08:50:37 1994"})
        CHECK(freshness_with({{"expires", date}})->lifetime == 1min);
    CHECK(freshness_with({{"expires", "soon"}})->lifetime == 0s);
    CHECK(freshness_with({})->lifetime == 10s);
    CHECK_FALSE(freshness_with({}, 401));
    CHECK_FALSE(freshness_with({{"cache-control", R"(max-age=5, x="open, private)"}}));
}

TEST_CASE("a stale response stands in for a while, unless it forbids that") {
    const TimePoint later{30s};
    CHECK(freshness_with({})->may_stand_in(later));
    CHECK_FALSE(freshness_with({{"age", "45"}})->may_stand_in(later));
    CHECK_FALSE(freshness_with({{"cache-control", "max-age=10, must-revalidate"}})->may_stand_in(later));
    CHECK_FALSE(freshness_with({{"cache-control", "max-age=10, stale-if-error=5"}})->may_stand_in(later));
}

}  // namespace
}  // namespace gatehouse::filters
