#include "routing/candidate_index.hpp"

#include <fmt/core.h>

#include "catch.hpp"
#include "config/toml_text.hpp"
#include "dice.hpp"
#include "routing/sample_request.hpp"

namespace gatehouse::routing {
namespace {

struct Indexed {
    explicit Indexed(const std::vector<std::string>& routes) {
        for (const std::string& route : routes) {
            config::TomlText toml{route};
            matchers.push_back(parse_matcher("", toml.root, {}));
            REQUIRE(toml.messages().empty());
        }
        std::vector<CandidateIndex::Candidate> all;
        all.reserve(matchers.size());
        for (const Matcher& each : matchers) all.push_back({&each, each.patterns.data()});
        index.emplace(all);
    }

    std::vector<Matcher> matchers;
    std::optional<CandidateIndex> index;
};

std::string route_to_index(Dice& dice) {
    std::string route = "path = '/";
    for (std::size_t count = dice.below(4); count > 0; --count)
        route.append(dice.pick({"a", "B", "a*", "*b", "?", "*", "**", "**"})) += "/";
    route += "'\n[when]\n";
    for (const char* const key : {"header:X-A", "header:host", "query:q", "cookie:c"}) {
        if (dice.one_in(4))
            route += fmt::format("'{}' = {}\n", key,
                                 dice.pick({"true", "false", "'a'", "['b', 'a b']", "{ regex = '[^a]+' }"}));
    }
    return route +
           std::string{dice.one_in(5)
                           ? dice.pick({"client_ip = '10.0.0.0/8'", "client_ip = ['::1', '10.1.0.1']"})
                           : ""};
}

}  // namespace

TEST_CASE("an index leaves out no candidate that matches") {
    Dice dice{15};
    std::vector<std::string> routes(300);
    for (std::string& each : routes) each = route_to_index(dice);
    const Indexed indexed{routes};
    for (int round = 0; round < 500; ++round) {
        std::string target = "/";
        for (std::size_t count = dice.below(5); count > 0; --count)
            target.append(dice.pick({"a", "A", "b", "B", "ab", "Ab"})) += "/";
        target += dice.pick({"", "?q", "?q=a", "?%71=a+b", "?x=1&q=c&q=b"});
        SampleRequest sample{"GET",
                             dice.pick({"a", "b"}),
                             target,
                             {{dice.pick({"x-a", "X-a", "x-b"}), dice.pick({"a", "A", "b"})},
                              {"cookie", dice.pick({"c=a", "d=a; c=b", "d"})}}};
        Request& request = sample.request;
        request.client = *net::IpAddress::parse(dice.pick({"10.1.0.1", "10.2.0.1", "::1", "192.0.2.1"}));
        request.path.ignores_case = dice.one_in(3);
        const auto copy = [](std::span<const std::size_t> found) {
            return std::vector(found.begin(), found.end());
        };
        const auto found = copy(indexed.index->find(request));
        const auto by_path = copy(indexed.index->find_by_path(request));
        for (std::size_t each = 0; each < routes.size(); ++each) {
            const Matcher& matcher = indexed.matchers[each];
            if (!matcher.patterns[0].matches(request.path)) continue;
            CAPTURE(target, routes[each]);
            REQUIRE(std::ranges::binary_search(by_path, each));
            REQUIRE((!matcher.is_satisfied_by(request) || std::ranges::binary_search(found, each)));
        }
    }
}

TEST_CASE("an index finds the one of many that differ in one thing") {
    const std::string form =
        GENERATE("path = '/**'\nwhen = { 'header:x-a' = 't#', 'query:same' = true }",
                 "path = '/**'\nwhen = { 'query:k#' = true }",
                 "path = '/**'\nwhen = { 'cookie:c' = { regex = 't+#' } }",
                 "path = '/**'\nwhen = { client_ip = '10.0.#.0/24' }", "path = '/{id:[a-z]+-#}/**'",
                 "path = '/**'\nwhen = { 'header:x-a' = { regex = '(?i).*T#$.*' } }", "path = '/**/*.e#'",
                 "path = '/**/p#/**'");
    std::vector<std::string> routes(200, form);
    for (std::size_t each = 0; each < routes.size(); ++each)
        routes[each].replace(form.find('#'), 1, std::to_string(each));
    SampleRequest sample{"GET", "a", "/x-77/p77/a.e77?k77&same", {{"x-a", "t77"}, {"cookie", "c=tt77"}}};
    sample.request.client = *net::IpAddress::parse("10.0.77.5");
    CHECK(std::ranges::equal(Indexed{routes}.index->find(sample.request), std::array{std::size_t{77}}));
}

TEST_CASE("a set of expressions finds all that match, whatever their wildcards") {
    Dice dice{16};
    std::vector<std::string> sources(1500);
    for (std::string& source : sources) {
        for (std::size_t count = 1 + dice.below(6); count > 0; --count)
            source += dice.pick({".*",         ".*", ".+?",  "(.*)",      "[^a]+",       R"(\S*)", "a",
                                 "B",          "b?", "(?i)", "(?:a|b.*)", "[]|(]",       R"(\.*)", R"(\()",
                                 R"(\Q.*(\E)", "|",  "a{2}", R"(\x61)",   "[[:upper:]]", "^",      "$"});
    }
    const RegexSet set{sources};
    std::vector<Regex> regexes;
    regexes.reserve(sources.size());
    for (const std::string& source : sources) regexes.push_back(*Regex::compile(source));
    for (int round = 0; round < 200; ++round) {
        std::string text;
        for (std::size_t count = dice.below(6); count > 0; --count)
            text += dice.pick({"a", "A", "b", "B", "(", ".*("});
        std::vector<std::size_t> found;
        set.find(text, found);
        std::ranges::sort(found);
        for (std::size_t each = 0; each < sources.size(); ++each) {
            if (!regexes[each].matches(text) || std::ranges::binary_search(found, each)) continue;
            FAIL(sources[each] << " is not found for " << text);
        }
        CHECK(found.size() < sources.size());
    }
}

TEST_CASE("the query is parsed once, and again after a change") {
    SampleRequest sample{"GET", "a", "/?b=2&a=x+y&b=1"};
    const Parameters& first = sample.request.query();
    CHECK(&sample.request.query() == &first);
    CHECK(first.named("a").front().value == "x y");
    CHECK(first.named("b").front().value == "2");
    sample.head.query = "?a=z";
    CHECK(sample.request.query().named("a").front().value == "z");
}

}  // namespace gatehouse::routing
