#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/text/text_buffer.hpp"
#include "routing/path.hpp"
#include "routing/regex.hpp"

namespace gatehouse::routing {

// An Ant-style path pattern: ? and * within a segment, ** for any number of segments, and the captures
// {name} and {name:regex}.
class Pattern {
public:
    static constexpr std::size_t max_parts = 64;

    // From the most specific to the least. A pattern that has ended ranks as `end` from there on.
    enum class Kind : std::uint8_t { literal, expression, any_segment, end, any_segments };

    struct Part {
        Kind kind;
        std::string text;  // A literal's matching form, or an expression's source.
        std::optional<Regex> expression;
        std::vector<std::string> captures;
        std::optional<Regex> caseless_expression;

        bool matches(std::string_view segment, bool ignores_case = false) const;
    };

    static Result<Pattern> parse(std::string_view text);
    // It has no text. Parts beyond the limit become "**".
    static Pattern of(std::vector<Part> parts);

    const std::string& text() const { return text_; }
    const std::vector<Part>& parts() const { return parts_; }
    bool matches(const Path& path) const;
    // Equal for patterns that match the same paths in the same way, whatever they call their captures.
    std::string shape() const;
    // A regular expression may have them without matching any.
    bool has_capitals() const;
    bool ends_in_a_name() const { return !parts_.empty() && parts_.back().kind == Kind::literal; }
    bool ends_in_a_suffix() const;  // As "/*.css" does.
    // The segments before the first wildcard; none if there is no wildcard.
    std::size_t prefix_length() const;

    // "**" names what the last ** matched.
    bool has_capture(std::string_view name) const;
    // Appends it escaped, as it was sent where that can be told. False if there is none, or `path` does not
    // match.
    bool append_capture(TextBuffer& out, std::string_view name, const Path& path) const;

private:
    // For each part, the first segment that it matched, and one more for the end.
    using Starts = std::array<std::size_t, max_parts + 1>;

    void add(Part part);
    bool align(const Path& path, Starts& starts) const;
    std::optional<std::size_t> part_capturing(std::string_view name) const;

    std::string text_;
    std::vector<Part> parts_;
    std::size_t tail_length_ = 0;  // The parts after the last **.
};

}  // namespace gatehouse::routing
