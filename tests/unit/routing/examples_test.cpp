#include "routing/examples.hpp"

#include "catch.hpp"
#include "dice.hpp"

namespace gatehouse::routing {
namespace {

TEST_CASE("common expressions have an example") {
    for (const char* const text : {"/*.json", "/{id:[0-9]+}", "/{v:v\\d+}", "/{kind:(cat|dog)s?}",
                                   "/{id:[a-f0-9]{8}-[a-f0-9]{4}}", "/a?c"}) {
        CAPTURE(text);
        CHECK(example_path(*Pattern::parse(text)));
    }
}

TEST_CASE("two patterns have a shared example exactly when some path matches both") {
    Dice dice{7};
    const auto random_text = [&](std::initializer_list<std::string_view> segments, std::size_t most) {
        std::string text;
        for (std::size_t count = dice.below(most + 1); count > 0; --count)
            text.append("/").append(dice.pick(segments));
        return text.empty() ? "/" : text;
    };
    for (int round = 0; round < 500; ++round) {
        const Pattern a = *Pattern::parse(random_text({"a", "b", "*", "**"}, 4));
        const Pattern b = *Pattern::parse(random_text({"a", "b", "*", "**"}, 4));
        const auto both_match = [&](const std::string& text) {
            Arena arena;
            const Path path = Path::parse(text, arena).value();
            return a.matches(path) && b.matches(path);
        };
        CAPTURE(a.text(), b.text());
        const auto example = example_path(a, b);
        if (example) REQUIRE(both_match(*example));
        for (int tries = 0; !example && tries < 30; ++tries)
            REQUIRE_FALSE(both_match(random_text({"a", "b"}, 5)));
    }
}

}  // namespace
}  // namespace gatehouse::routing
