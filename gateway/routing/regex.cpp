#include "routing/regex.hpp"

#include <re2/re2.h>

#include <array>

#include "base/text.hpp"

namespace gatehouse::routing {

Result<Regex> Regex::compile(const std::string& source) {
    RE2::Options options{RE2::Quiet};
    options.set_dot_nl(true);
    auto compiled = std::make_shared<const RE2>(source, options);
    if (!compiled->ok()) return Error{"bad regular expression: " + compiled->error()};
    if (compiled->NumberOfCapturingGroups() > max_groups)
        return Error{"the regular expression has over 32 groups"};
    return Regex{std::move(compiled)};
}

std::string Regex::quote(std::string_view literal) {
    return RE2::QuoteMeta({literal.data(), literal.size()});
}

const std::string& Regex::source() const {
    return compiled_->pattern();
}

bool Regex::matches(std::string_view text) const {
    return RE2::FullMatch({text.data(), text.size()}, *compiled_);
}

std::string Regex::guess_a_match() const {
    static const std::array<std::pair<RE2, const char*>, 7> simplifications{{
        {R"(\(\?(P<\w+>|:))", "("},
        {R"(\|[^()|]*)", ""},
        {R"(\\d|\[0-9[^\]]*\])", "1"},
        {R"(\[(\w)[^\]]*\])", "\\1"},
        {R"(\\[Cw]|\[[^\]]*\])", "x"},
        {R"((^|[^\\])\.)", "\\1x"},
        {R"([()*+?^$\\])", ""},
    }};
    static const RE2 repeated{R"((.)\{(\d{1,2})(?:,\d*)?\})"};
    std::string text = source();
    for (const auto& [pattern, replacement] : simplifications)
        RE2::GlobalReplace(&text, pattern, replacement);
    char letter = 0;
    for (std::size_t count = 0; RE2::PartialMatch(text, repeated, &letter, &count);) {
        if (!RE2::Replace(&text, repeated, std::string(count, letter))) break;
    }
    return text;
}

std::optional<int> Regex::group_named(std::string_view name) const {
    for (const auto& [known, number] : compiled_->NamedCapturingGroups()) {
        if (known == name) return number;
    }
    const auto number = parse_digits<std::uint8_t>(name);
    return number && *number <= compiled_->NumberOfCapturingGroups() ? std::optional<int>{*number}
                                                                     : std::nullopt;
}

std::string_view Regex::group(std::string_view text, int number) const {
    std::array<re2::StringPiece, max_groups + 1> groups;
    if (!compiled_->Match({text.data(), text.size()}, 0, text.size(), RE2::ANCHOR_BOTH, groups.data(),
                          number + 1))
        return {};
    const re2::StringPiece found = groups.at(static_cast<std::size_t>(number));
    return {found.data(), found.size()};
}

}  // namespace gatehouse::routing
