#include "routing/pattern.hpp"

#include <fmt/core.h>

#include <set>

namespace gatehouse::routing {
namespace {

using Kind = Pattern::Kind;
using Part = Pattern::Part;

constexpr CharSet name_characters = alphanumerics + "_-";
// Any bytes, so that a segment which is not UTF-8 cannot slip past a wildcard.
constexpr std::string_view any_text = "\\C*";

// The length of the braces that `text` starts with. A regular expression inside may have braces of its own.
std::optional<std::size_t> braces_length(std::string_view text) {
    int depth = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '\\') {
            ++at;
        } else if (text[at] == '{') {
            ++depth;
        } else if (text[at] == '}' && --depth == 0) {
            return at + 1;
        }
    }
    return std::nullopt;
}

std::string group_name(std::size_t capture) {
    return fmt::format("capture_{}", capture);
}

// Builds the part for one segment, piece by piece.
class PartParser {
public:
    Result<Part> take_from(std::string_view& text) {
        while (!text.empty() && text.front() != '/') {
            const std::optional<Error> error = text.front() == '{' ? take_capture(text)
                                               : text.front() == '*' || text.front() == '?'
                                                   ? take_wildcard(text)
                                                   : take_literal(text);
            if (error) return *error;
            ++pieces_;
        }
        if (pieces_ == 1 && part_.kind != Kind::expression) return finish_simple();
        if (has_double_star_) return Error{"** must be a whole segment, as in /a/**/b; within one, write *"};

        auto expression = Regex::compile(source_);
        if (!expression) return expression.error();
        auto caseless = Regex::compile("(?i)" + source_);
        if (!caseless) return caseless.error();
        return Part{Kind::expression, source_, *expression, part_.captures, *caseless};
    }

private:
    Result<Part> finish_simple() {
        if (part_.kind == Kind::literal && !Path::parse(part_.text, arena_)) {
            return Error{R"(a "." or ".." segment can never match)"};
        }
        return part_;
    }

    std::optional<Error> take_literal(std::string_view& text) {
        const std::string_view literal = text.substr(0, text.find_first_of("/*?{"));
        text.remove_prefix(literal.size());
        if (literal.find('}') != std::string_view::npos) return Error{R"("}" has no "{" before it)"};
        if (literal.find(';') != std::string_view::npos)
            return Error{R"(";parameters" are ignored in matching; remove them)"};

        // The letter in front keeps a piece such as the dot of "*.*" from being taken for a dot segment.
        const auto path = Path::parse(arena_.join({"x", literal}), arena_);
        if (!path) return Error{R"(the pattern has a bad escape; write a percent sign as "%25")"};
        part_.kind = Kind::literal;
        part_.text = path->segments.front().text.substr(1);
        source_ += Regex::quote(part_.text);
        return std::nullopt;
    }

    std::optional<Error> take_wildcard(std::string_view& text) {
        const bool is_double = text.starts_with("**");
        has_double_star_ = has_double_star_ || is_double;
        part_.kind = is_double             ? Kind::any_segments
                     : text.front() == '*' ? Kind::any_segment
                                           : Kind::expression;
        source_ += text.front() == '*' ? any_text : ".";
        text.remove_prefix(is_double ? 2 : 1);
        return std::nullopt;
    }

    std::optional<Error> take_capture(std::string_view& text) {
        const auto length = braces_length(text);
        if (!length) return Error{R"("{" is never closed)"};
        std::string_view expression = text.substr(1, *length - 2);
        text.remove_prefix(*length);

        const std::string_view name = take_until(expression, ':');
        if (name.empty() || !name_characters.has_all(name)) {
            return Error{"a capture is {name} or {name:regex}; for the rest of a path, write **"};
        }
        if (const auto alone = Regex::compile(std::string{expression}); !alone) return alone.error();
        part_.kind = expression.empty() ? Kind::any_segment : Kind::expression;
        source_ += fmt::format("(?P<{}>{})", group_name(part_.captures.size()),
                               expression.empty() ? any_text : expression);
        part_.captures.emplace_back(name);
        return std::nullopt;
    }

    Part part_{Kind::literal};
    std::string source_;
    Arena arena_;
    int pieces_ = 0;
    bool has_double_star_ = false;
};

}  // namespace

bool Pattern::Part::matches(std::string_view segment, bool ignores_case) const {
    if (const auto& regex = ignores_case ? caseless_expression : expression) return regex->matches(segment);
    return kind != Kind::literal || (ignores_case ? equal_ignoring_case(text, segment) : text == segment);
}

void Pattern::add(Part part) {
    tail_length_ = part.kind == Kind::any_segments ? 0 : tail_length_ + 1;
    parts_.push_back(std::move(part));
}

Pattern Pattern::of(std::vector<Part> parts) {
    if (parts.size() > max_parts) {
        parts.resize(max_parts - 1, {Kind::any_segments});
        parts.push_back({Kind::any_segments});
    }
    Pattern pattern;
    for (Part& part : parts) pattern.add(std::move(part));
    return pattern;
}

Result<Pattern> Pattern::parse(std::string_view text) {
    if (!text.starts_with('/'))
        return Error{fmt::format(R"(a path starts with "/"; did you mean "/{}"?)", text)};
    Pattern pattern;
    pattern.text_ = text;
    std::set<std::string> names;
    while (true) {
        text.remove_prefix(std::min(text.find_first_not_of('/'), text.size()));
        if (text.empty()) return pattern;
        if (pattern.parts_.size() == max_parts) return Error{"the pattern has more than 64 segments"};

        auto part = PartParser{}.take_from(text);
        if (!part) return part.error();
        for (const std::string& name : part->captures) {
            if (!names.insert(name).second) return Error{fmt::format("two captures are called {{{}}}", name)};
        }
        pattern.add(std::move(*part));
    }
}

bool Pattern::ends_in_a_suffix() const {
    const std::size_t last = text_.find_last_of("./*?}");
    return last != std::string::npos && text_[last] == '.';
}

bool Pattern::matches(const Path& path) const {
    Starts starts;
    return align(path, starts);
}

// On a mismatch only the latest ** need take one more segment, so there is no deep backtracking.
bool Pattern::align(const Path& path, Starts& starts) const {
    std::size_t part = 0;
    std::size_t segment = 0;
    std::size_t after_stars = 0;
    while (true) {
        starts[part] = segment;
        const bool has_part = part < parts_.size();
        const bool has_segment = segment < path.segments.size();
        if (has_part && parts_[part].kind == Kind::any_segments) {
            after_stars = ++part;
            // After the last **, the rest can fit only at the end.
            if (const std::size_t rest = parts_.size() - part; rest == tail_length_)
                segment = std::max(segment + rest, path.segments.size()) - rest;
        } else if (has_part && has_segment &&
                   parts_[part].matches(path.segments[segment].text, path.ignores_case)) {
            ++part;
            ++segment;
        } else if (has_segment && after_stars > 0) {
            part = after_stars;
            segment = starts[part] + 1;
        } else {
            return !has_part && !has_segment;
        }
    }
}

std::string Pattern::shape() const {
    std::string shape;
    for (const Part& part : parts_) shape += fmt::format("/{}:{}", static_cast<int>(part.kind), part.text);
    return shape;
}

bool Pattern::has_capitals() const {
    return std::ranges::any_of(parts_, [](const Part& part) { return part.text != lower_case(part.text); });
}

std::size_t Pattern::prefix_length() const {
    const auto wildcard =
        std::ranges::find_if(parts_, [](const Part& part) { return part.kind != Kind::literal; });
    return wildcard == parts_.end() ? 0 : static_cast<std::size_t>(wildcard - parts_.begin());
}

bool Pattern::has_capture(std::string_view name) const {
    return part_capturing(name).has_value();
}

std::optional<std::size_t> Pattern::part_capturing(std::string_view name) const {
    for (std::size_t index = parts_.size(); index-- > 0;) {
        const Part& part = parts_[index];
        if (part.kind == Kind::any_segments ? name == "**" : std::ranges::count(part.captures, name) > 0)
            return index;
    }
    return std::nullopt;
}

bool Pattern::append_capture(TextBuffer& out, std::string_view name, const Path& path) const {
    Starts starts;
    const auto index = part_capturing(name);
    if (!index || !align(path, starts)) return false;
    const Part& part = parts_[*index];
    const std::span<const Segment> matched =
        path.segments.subspan(starts[*index], starts[*index + 1] - starts[*index]);
    if (matched.empty()) return true;

    if (part.kind == Kind::any_segments) {
        const bool is_last = *index + 1 == parts_.size();
        out << std::string_view{matched.front().sent.begin(),
                                is_last ? path.sent.end() : matched.back().sent.end()};
        return true;
    }
    const Segment& segment = matched.front();
    std::string_view text = segment.text;
    if (part.expression) {
        const auto capture =
            static_cast<std::size_t>(std::ranges::find(part.captures, name) - part.captures.begin());
        text = part.expression->group(text, part.expression->group_named(group_name(capture)).value_or(0));
    }
    if (text.size() == segment.text.size()) {
        out << segment.sent.substr(0, segment.sent.find(';'));
    } else {
        http::append_encoded(out, text, segment_characters);
    }
    return true;
}

}  // namespace gatehouse::routing
