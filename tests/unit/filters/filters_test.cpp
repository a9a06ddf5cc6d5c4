
#include "catch.hpp"
#include "config/toml_text.hpp"
#include "filters/chain.hpp"
#include "filters/worker_context.hpp"
#include "routing/sample_request.hpp"

namespace gatehouse::filters {
namespace {

// Writes down what it is told.
struct Diary final : Body::Neighbours, Chain::Owner {
    void pass_on(std::string_view chunk) override { text += chunk; }
    void pass_on_end(const http::Headers& /*trailers*/) override { text += "$"; }
    void resume_source() override {}
    void on_transformer_failed() override { text += "!"; }
    void on_request_passed() override { text += " passed "; }
    void on_answer(std::string body, std::optional<Failure> /*cause*/) override { text += " " + body + " "; }
    void on_answer(ResponseSource& /*source*/) override { text += " played "; }
    void on_request_stopped(Failure /*why*/) override { text += " stopped "; }
    void on_response_passed() override { text += " sent"; }
    void on_response_stopped(Failure /*why*/) override { text += " replaced "; }

    std::string text;
};

struct Doubler final : Body::Transformer {
    bool transform(std::string_view chunk, bool is_last, std::string& out) override {
        for (const char c : chunk) out.append(2, c);
        if (is_last) out += '.';
        return true;
    }
};

TEST_CASE("a body is transformed alike wherever among its chunks the filters take their turns") {
    for (int order = 0; order < 125; ++order) {
        const std::array<int, 3> turns{order % 5, order / 5 % 5, order / 25};
        if (!std::ranges::is_sorted(turns)) continue;
        Diary diary;
        Body body{diary};
        std::array<Doubler, 2> doublers;
        body.hold(Body::Kind::ordinary);
        for (int step = 0; step < 5; ++step) {
            if (step == turns[0]) REQUIRE(body.add_transformer(doublers[0]));
            if (step == turns[1]) REQUIRE(body.add_transformer(doublers[1]));
            if (step == turns[2]) body.release();
            if (step < 3) body.take(std::string(1, static_cast<char>('a' + step)));
            if (step == 3) body.end({});
        }
        CAPTURE(order);
        REQUIRE(diary.text == "aaaabbbbcccc...$");
    }
}

TEST_CASE("collecting stops at the limit, and loses nothing") {
    Diary diary;
    Body body{diary};
    std::optional<Body::Collected> result;
    body.hold(Body::Kind::ordinary, "ab");
    REQUIRE_FALSE(body.collect(3, [&](Body::Collected collected) { result = collected; }));
    body.take("c");
    CHECK(body.wants_more());
    body.take("d");
    CHECK(result == Body::Collected::too_large);
    CHECK_FALSE(body.wants_more());
    body.release();
    CHECK(diary.text == "abcd");
}

TEST_CASE("what still comes of a replaced body is dropped") {
    Diary diary;
    Body body{diary};
    body.hold(Body::Kind::ordinary, "old");
    REQUIRE(body.replace("new"));
    body.release();
    body.take("older");
    body.end({});
    CHECK(diary.text == "new$");
}

// Notes its name in lower case for the request, and in upper case for the response.
struct Lettered final : Filter {
    struct Stay final : StreamFilter {
        Stay(const Lettered& own_filter, FilterContext& own_context)
            : filter{own_filter}, context{own_context} {}
        Step on_request() override {
            filter.diary.text += filter.name;
            context.failure = filter.failure;
            return Step::done;
        }
        bool watches_response() const override { return true; }
        Step on_response() override {
            filter.diary.text += upper_case(filter.name);
            return Step::done;
        }
        const Lettered& filter;
        FilterContext& context;
    };

    Lettered(config::Section& section, Diary& own_diary, std::string own_name, Role own_role)
        : Filter{std::move(own_name), section, own_role}, diary{own_diary} {}
    std::unique_ptr<StreamFilter> create_stream(FilterContext& context) const override {
        return std::make_unique<Stay>(*this, context);
    }

    Diary& diary;
    std::optional<Failure> failure;
};

struct WithChain {
    std::shared_ptr<Lettered> make(const char* name, Filter::Role role = Filter::Role::other) {
        return std::make_shared<Lettered>(settings.root, diary, name, role);
    }
    void run(const Filters& filters) {
        chain.begin_route();
        for (const auto& filter : filters) chain.add(*filter);
        chain.run_request();
    }

    config::TomlText settings{R"(except_paths = "/*/health")"};
    Diary diary;
    routing::SampleRequest sample{"GET", "shop", "/"};
    telemetry::Trace trace;
    http::TracingSettings tracing;
    Messages messages{sample.head, sample.request, trace, tracing, "http"};
    Body body{diary};
    net::Loop loop;
    http::Pools pools{loop};
    WorkerContext worker{loop, pools, 0};
    Chain chain{diary, messages, body, body, worker};
    std::shared_ptr<Lettered> a = make("a");
    std::shared_ptr<Lettered> b = make("b");
    std::shared_ptr<Lettered> c = make("c");
};

TEST_CASE_METHOD(WithChain,
                 "a fallback runs the filters that have not run, and the response goes back through all") {
    run({a, b});
    run({b, c});
    chain.run_response();
    CHECK(diary.text == "ab passed c passed CBA sent");
}

TEST_CASE_METHOD(
    WithChain, "a filter that stops the request sees no response, and it and those after it stay unpassed") {
    b->failure = Failure::threads_full;
    run({a, b, c});
    CHECK_FALSE(chain.are_unpassed_among({a, b}));
    CHECK(chain.are_unpassed_among({b, c}));
    chain.run_response();
    CHECK(diary.text == "ab stopped A sent");
}

TEST_CASE_METHOD(WithChain, "cors and compression move to the front, and guards keep their place") {
    const Filters listed{a, make("g", Filter::Role::guard), make("z", Filter::Role::encoding), b,
                         make("o", Filter::Role::cors)};
    run(listed);
    CHECK(diary.text == "ozagb passed ");
}

TEST_CASE_METHOD(WithChain, "a path is excepted only if every reading of it is") {
    CHECK_FALSE(a->applies_to(routing::SampleRequest{"GET", "shop", "/shop/health"}.request));
    CHECK(a->applies_to(routing::SampleRequest{"GET", "shop", "/admin%2Fusers/health"}.request));
}

}  // namespace
}  // namespace gatehouse::filters
