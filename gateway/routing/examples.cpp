#include "routing/examples.hpp"

#include <set>

namespace gatehouse::routing {
namespace {

using Parts = std::span<const Pattern::Part>;

std::optional<std::string> example_segment(const Pattern::Part& a, const Pattern::Part& b) {
    const auto suits = [](const Pattern::Part& part, const std::string& text) {
        return part.expression ? part.expression->matches(text)
                               : part.kind != Pattern::Kind::literal || part.text == text;
    };
    for (const Pattern::Part* const part : {&a, &b}) {
        if (part->kind == Pattern::Kind::literal)
            return suits(a, part->text) && suits(b, part->text) ? std::optional{part->text} : std::nullopt;
    }
    std::vector<std::string> guesses{"x", "1", "X"};
    for (const Pattern::Part* const part : {&a, &b}) {
        if (part->expression) guesses.push_back(part->expression->guess_a_match());
    }
    const auto good = std::ranges::find_if(guesses, [&](const std::string& guess) {
        return !guess.empty() && suits(a, guess) && suits(b, guess);
    });
    return good == guesses.end() ? std::nullopt : std::optional{*good};
}

class PathSearch {
public:
    std::optional<std::string> from(Parts a, Parts b) {
        if (a.empty() && b.empty()) return "";
        const bool a_stretches = stretches(a);
        const bool b_stretches = stretches(b);
        if ((a_stretches || b_stretches) && !tried_.emplace(a.size(), b.size()).second) return std::nullopt;

        // Where both stretch, a segment more is the more usual path, which other routes are less likely to
        // claim.
        if (a_stretches && b_stretches) {
            if (auto rest = from(a.subspan(1), b.subspan(1))) return "/x" + *rest;
        } else if (const auto segment =
                       a.empty() || b.empty() ? std::nullopt : example_segment(a.front(), b.front())) {
            if (auto rest = from(a.subspan(a_stretches ? 0 : 1), b.subspan(b_stretches ? 0 : 1)))
                return '/' + *segment + *rest;
        }
        auto shorter = a_stretches ? from(a.subspan(1), b) : std::nullopt;
        return shorter || !b_stretches ? shorter : from(a, b.subspan(1));
    }

private:
    static bool stretches(Parts parts) {
        return !parts.empty() && parts.front().kind == Pattern::Kind::any_segments;
    }

    std::set<std::pair<std::size_t, std::size_t>> tried_;
};

bool covers_segment(const Pattern::Part& wide, const Pattern::Part& narrow) {
    using enum Pattern::Kind;
    if (wide.kind == any_segment) return narrow.kind != any_segments;
    if (wide.expression && narrow.kind == literal) return wide.expression->matches(narrow.text);
    return wide.kind == narrow.kind && wide.text == narrow.text;
}

}  // namespace

bool covers(const Pattern& wide, const Pattern& narrow) {
    // For each count of `narrow`'s first parts, whether the parts of `wide` so far cover them.
    std::vector<bool> covered(narrow.parts().size() + 1);
    covered[0] = true;
    for (const Pattern::Part& part : wide.parts()) {
        std::vector<bool> next(covered.size());
        const bool stretches = part.kind == Pattern::Kind::any_segments;
        next[0] = stretches && covered[0];
        for (std::size_t count = 1; count < next.size(); ++count)
            next[count] = stretches ? covered[count] || next[count - 1]
                                    : covered[count - 1] && covers_segment(part, narrow.parts()[count - 1]);
        covered = std::move(next);
    }
    return covered.back();
}

std::optional<std::string> example_path(const Pattern& a, const Pattern& b) {
    const auto path = PathSearch{}.from(a.parts(), b.parts());
    return path == "" ? "/" : path;
}

}  // namespace gatehouse::routing
