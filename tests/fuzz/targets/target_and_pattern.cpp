// The input is a route's pattern on its first line, and then a request's target.

#include "checks.hpp"
#include "http/message/syntax.hpp"
#include "routing/pattern.hpp"

namespace gatehouse::fuzz {
namespace {

using routing::Path;
using routing::Pattern;

// RE2 is not under test, and long expressions would spend the run in its compiler.
constexpr std::size_t max_pattern_size = 160;

std::string decoded(std::string_view text) {
    TextBuffer out;
    http::append_decoded(out, text, http::Plus::is_itself);
    return std::string{out.view()};
}

// As the laxest backend would see it: all is decoded, a backslash is a slash, and parameters are dropped.
bool has_dot_segment(std::string_view sent) {
    std::string path = decoded(sent);
    std::ranges::replace(path, '\\', '/');
    for (std::string_view rest = path; !rest.empty();) {
        std::string_view segment = take_until(rest, '/');
        const std::string_view name = take_until(segment, ';');
        if (name == "." || name == "..") return true;
    }
    return false;
}

std::string matching_form(const Path& path) {
    std::string text;
    for (const routing::Segment& segment : path.segments) text.append("/").append(segment.text);
    return text;
}

// Every byte escaped, every slash doubled, and a parameter on every segment.
std::string respelled(const Path& path) {
    TextBuffer out;
    for (const routing::Segment& segment : path.segments) {
        out << "//";
        http::append_encoded(out, decoded(segment.text), CharSet{""});
        out << ";v=1";
    }
    out << '/';
    return std::string{out.view()};
}

void check_path(const Path& path, Arena& arena) {
    require(!has_dot_segment(path.sent), "an accepted path has no dot segment in any spelling");
    require(decoded(path.sent).find('\0') == std::string::npos, "an accepted path has no NUL");
    for (const routing::Segment& segment : path.segments) {
        require(!segment.text.empty() && !has_any_of(segment.text, "/\\;"), "a segment is one name");
        require_equal(decoded(segment.text), decoded(segment.sent.substr(0, segment.sent.find(';'))),
                      "a segment's matching form means what was sent");
    }
    for (const std::size_t count : {std::size_t{1}, path.segments.size()}) {
        const std::string_view rest = path.after(count);
        require(path.sent.ends_with(rest) && (rest.empty() || rest.starts_with('/')),
                "a prefix is stripped at a slash");
    }
    for (const std::string_view reading : routing::other_readings(path.sent, arena))
        require(!has_dot_segment(reading), "no other reading of an accepted path has a dot segment");

    const auto again = Path::parse(arena.copy(respelled(path)), arena);
    require(again.has_value(), "another spelling of an accepted path is accepted");
    require_equal(matching_form(*again), matching_form(path), "all spellings of a path match alike");
}

// Follows every way to match at once, where Pattern backtracks.
bool matches_by_table(const Pattern& pattern, const Path& path) {
    std::vector<bool> reached(path.segments.size() + 1);
    reached[0] = true;
    for (const Pattern::Part& part : pattern.parts()) {
        const bool is_stars = part.kind == Pattern::Kind::any_segments;
        std::vector<bool> next(reached.size());
        next[0] = is_stars && reached[0];
        for (std::size_t count = 1; count < next.size(); ++count) {
            const std::string_view text = path.segments[count - 1].text;
            next[count] = is_stars ? reached[count] || next[count - 1]
                                   : reached[count - 1] &&
                                         (part.kind != Pattern::Kind::literal || part.text == text) &&
                                         (!part.expression || part.expression->matches(text));
        }
        reached = std::move(next);
    }
    return reached.back();
}

void check_match(const Pattern& pattern, const Path& path) {
    const bool matches = pattern.matches(path);
    require(matches == matches_by_table(pattern, path), "another matcher agrees");

    std::vector<std::string> names{"**"};
    for (const Pattern::Part& part : pattern.parts())
        names.insert(names.end(), part.captures.begin(), part.captures.end());
    for (const std::string& name : names) {
        TextBuffer out;
        require(pattern.append_capture(out, name, path) == (matches && pattern.has_capture(name)),
                "a match has all of its captures, and a miss has none");
        require(http::is_target(out.view()) && !has_any_of(out.view(), "?"), "a capture can go into a path");
        require(name == "**" || !has_any_of(out.view(), "/;"), "a named capture stays within its segment");
        require(name != "**" || path.sent.find(out.view()) != std::string_view::npos, "{**} is as sent");
    }
}

}  // namespace

void check_input(std::string_view input) {
    const auto pattern = Pattern::parse(take_until(input, '\n').substr(0, max_pattern_size));
    require(pattern || !pattern.error().message.empty(), "a refused pattern is explained");

    http::RequestHead head;
    if (http::set_request_line(head, "GET", "host", input)) return;
    require_equal(std::string{head.path}.append(head.query), input, "a target keeps its bytes");

    Arena arena;
    const auto path = Path::parse(head.path, arena);
    if (!path) {
        require(has_any_of(head.path, "%") || has_dot_segment(head.path), "a path is refused for a reason");
        return;
    }
    check_path(*path, arena);
    if (pattern) check_match(*pattern, *path);
}

}  // namespace gatehouse::fuzz
