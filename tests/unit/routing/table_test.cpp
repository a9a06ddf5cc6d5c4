#include "routing/table.hpp"

#include "catch.hpp"
#include "config/toml_text.hpp"
#include "dice.hpp"
#include "routing/sample_request.hpp"

namespace gatehouse::routing {
namespace {

// From lines of the form: name = { path = ... }
std::vector<Matcher> matchers_of(const std::string& text) {
    const config::TomlText toml{text};
    std::vector<Matcher> matchers;
    for (const config::Setting& entry : toml.root.entries()) {
        config::Section section = entry.section();
        matchers.push_back(parse_matcher(entry.key(), section, {}));
        section.reject_unknown_keys();
    }
    CAPTURE(toml.messages());
    REQUIRE(toml.messages().empty());
    return matchers;
}

struct Router {
    explicit Router(std::vector<Matcher> given) : matchers{std::move(given)} {
        std::vector<const Matcher*> pointers;
        pointers.reserve(matchers.size());
        for (const Matcher& matcher : matchers) pointers.push_back(&matcher);
        table = Table{pointers, [this](std::size_t route, std::size_t earlier) {
                          twins += matchers[earlier].name + "=" + matchers[route].name + ";";
                      }};
    }

    // The route's name, or the cause of the failure.
    std::string choice(const SampleRequest& sample) const {
        const auto match = table.find(sample.request);
        return match ? matchers[match->route].name : std::string{traits_of(match.error()).cause};
    }

    std::vector<Matcher> matchers;
    Table table;
    std::string twins;
};

std::string random_route(Dice& dice) {
    std::string route = "{ path = '/";
    for (std::size_t count = dice.below(4); count > 0; --count)
        route.append(dice.pick({"a", "b", "a*", "*", "**"})) += "/";
    route += "'";
    route += dice.pick({"", "", ", hosts = 'a.b.c'", ", hosts = '*.b.c'", ", hosts = ['*.c', 'b.c']"});
    route += dice.pick({"", ", methods = 'GET'", ", methods = ['POST', 'PUT']"});
    route += dice.pick({"", "", ", when = { 'query:q' = true }"});
    route += dice.pick({"", "", "", "", ", priority = 1", ", priority = -1"});
    return route + " }\n";
}

// Lower is more exact. Nothing if no host fits.
std::optional<int> host_rank(const Matcher& matcher, std::string_view host) {
    if (matcher.hosts.empty()) return 0;
    int best = 0;
    for (const std::string& each : matcher.hosts) {
        if (each == host) return -1000;
        if (each[0] == '*' && host.ends_with(each.substr(1)))
            best = std::min(best, -static_cast<int>(each.size()));
    }
    return best < 0 ? std::optional{best} : std::nullopt;
}

std::string choice_by_scan(const std::vector<Matcher>& matchers, const Request& request) {
    using Kinds = std::array<Pattern::Kind, 4>;
    std::vector<std::tuple<std::int64_t, int, Kinds, int, std::string>> fitting;
    bool misses_only_method = false;
    for (const Matcher& matcher : matchers) {
        const Pattern& pattern = matcher.patterns.front();
        const auto host = host_rank(matcher, request.host);
        if (!host || !pattern.matches(request.path) || !matcher.is_satisfied_by(request)) continue;
        if (!matcher.takes_method(request.head->method)) {
            misses_only_method = true;
            continue;
        }
        Kinds kinds{};
        kinds.fill(Pattern::Kind::end);
        std::ranges::transform(pattern.parts(), kinds.begin(), &Pattern::Part::kind);
        fitting.emplace_back(-matcher.priority, *host, kinds, -static_cast<int>(matcher.condition_count()),
                             matcher.name);
    }
    if (fitting.empty()) return misses_only_method ? "method_not_allowed" : "no_route";
    return std::get<std::string>(*std::ranges::min_element(fitting));
}

TEST_CASE("routes rank by priority, host, path segment by segment, conditions and name") {
    std::vector<Matcher> best_first = matchers_of(R"(
        priority = { path = "/**", priority = 1 }
        exact_host = { path = "/**", hosts = "a.b.c" }
        long_wildcard = { path = "/**", hosts = "*.b.c" }
        short_wildcard = { path = "/x/y", hosts = "*.c" }
        two_conditions = { path = "/x/y", methods = "GET", when = { "query:q" = true } }
        named_a = { path = "/x/y", methods = "GET" }
        named_b = { path = "/x/y", when = { "query:q" = true } }
        literal = { path = "/x/y" }
        longer = { path = "/x/y/**", methods = "GET" }
        expression = { path = "/x/y*" }
        capture = { path = "/x/{id}" }
        rest = { path = "/x/**" }
        late_literal = { path = "/*/y" }
        anything = { path = "/**" }
        demoted = { path = "/x/y", hosts = "a.b.c", priority = -1 })");
    for (; !best_first.empty(); best_first.erase(best_first.begin())) {
        const Router router{{best_first.rbegin(), best_first.rend()}};
        CHECK(router.choice({"GET", "a.b.c", "/x/y?q"}) == best_first.front().name);
    }
}

TEST_CASE("the table agrees with a linear scan, in whatever order it is given the matchers") {
    Dice dice{8};
    for (int round = 0; round < 100; ++round) {
        std::string text;
        for (std::size_t count = 1 + dice.below(25); count > 0; --count) {
            text.append("r").append(std::to_string(count)).append(" = ") += random_route(dice);
        }
        std::vector<Matcher> matchers = matchers_of(text);
        const Router as_written{matchers};
        dice.shuffle(matchers);
        const Router shuffled{matchers};

        for (int count = 0; count < 40; ++count) {
            std::string target = "/";
            for (std::size_t left = dice.below(4); left > 0; --left)
                target.append(dice.pick({"a", "b", "ab"})) += "/";
            target += dice.pick({"", "?q"});
            const SampleRequest sample{dice.pick({"GET", "HEAD", "POST", "DELETE"}),
                                       dice.pick({"a.b.c", "x.a.b.c", "b.c", "xb.c", "c"}), target};
            CAPTURE(text, sample.head.method, sample.head.authority, target);
            const std::string expected = choice_by_scan(matchers, sample.request);
            REQUIRE(as_written.choice(sample) == expected);
            REQUIRE(shuffled.choice(sample) == expected);
        }
    }
}

TEST_CASE("a host matches without regard to case, port or a final dot") {
    const Router router{
        matchers_of("exact = { path = '/', hosts = 'Shop.Example.' }\n"
                    "below = { path = '/', hosts = '*.example' }")};
    CHECK(router.choice({"GET", "SHOP.example.:8443", "/"}) == "exact");
    CHECK(router.choice({"GET", "a.shop.example", "/"}) == "below");
    CHECK(router.choice({"GET", "example", "/"}) == "no_route");
    CHECK(router.choice({"GET", "", "/"}) == "no_route");
}

TEST_CASE("a refused method is told those of every route that fits otherwise") {
    const Router router{matchers_of(R"(
        read = { path = "/a", methods = "get" }
        write = { path = "/**", methods = ["PUT", "GET"] }
        hidden = { path = "/a", methods = "DELETE", when = { "header:x-a" = true } })")};
    const SampleRequest sample{"DELETE", "shop", "/a"};
    CHECK(router.choice(sample) == "method_not_allowed");
    CHECK(router.table.allowed_methods(sample.request) == "GET, HEAD, PUT");
}

TEST_CASE("all conditions must hold, each for any of its values") {
    const Router router{matchers_of(R"(
        [a]
        path = "/"
        when = { "header:X-V" = { regex = "2|3" }, "query:a b" = ["c d", "e"], "cookie:old" = false })")};
    CHECK(router.choice({"GET", "shop", "/?a+b=x&a%20b=c+d", {{"x-v", "1"}, {"X-v", "3"}}}) == "a");
    CHECK(router.choice({"GET", "shop", "/?a+b=e", {{"x-v", "23"}}}) == "no_route");
    CHECK(router.choice({"GET", "shop", "/?a+b=e", {{"x-v", "2"}, {"cookie", "a=1; old="}}}) == "no_route");
}

TEST_CASE("an escaped separator is refused only where decoding it would reach another route") {
    const Router router{
        matchers_of("files = { path = '/files/**' }\nsecret = { path = '/files/secret/**' }")};
    CHECK(router.choice({"GET", "shop", "/files/a%2Fb"}) == "files");
    for (const char* target :
         {"/files/secret%2Fa", "/files/secret\\a", "/files/secret%5ca", "/files/secret%3Bx/a"}) {
        CAPTURE(target);
        CHECK(router.choice({"GET", "shop", target}) == "bad_request");
    }
}

TEST_CASE("matchers that differ only in spelling are reported as equal") {
    const Router router{matchers_of(R"(
        a = { path = "/x/{id}", methods = ["GET", "PUT"] }
        b = { path = "/%78/*/", methods = ["put", "HEAD", "GET"] }
        c = { path = "/x/*", methods = "GET" }
        d = { path = "/x/*", methods = "GET", priority = 1 })")};
    CHECK(router.twins == "a=b;");
}

}  // namespace
}  // namespace gatehouse::routing
