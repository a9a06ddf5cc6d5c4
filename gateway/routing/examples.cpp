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

}  // namespace

std::optional<std::string> example_path(const Pattern& a, const Pattern& b) {
    const auto path = PathSearch{}.from(a.parts(), b.parts());
    return path == "" ? "/" : path;
}

}  // namespace gatehouse::routing
