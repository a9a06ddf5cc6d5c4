#include "telemetry/masking.hpp"

#include "base/text/text.hpp"

namespace gatehouse::telemetry {
namespace {

void append_masked(TextBuffer& out, std::string_view parameter) {
    out << parameter.substr(0, parameter.find('=') + 1) << "***";
}

// The last byte of the first one, which some servers also take when it is escaped.
std::size_t end_of_semicolon(std::string_view path) {
    const auto next_from = [&](std::size_t at) {
        return at + bytes::find_first(path.substr(at), [](auto c) { return (c == ';') | (c == '%'); });
    };
    for (std::size_t at = next_from(0); at < path.size(); at = next_from(at + 1)) {
        if (path[at] == ';') return at;
        if (starts_ignoring_case(path.substr(at), "%3b")) return at + 2;
    }
    return std::string_view::npos;
}

}  // namespace

std::string_view masked_path(std::string_view path, TextBuffer& room) {
    std::size_t start = end_of_semicolon(path);
    if (start == std::string_view::npos) return path;
    for (; start != std::string_view::npos; start = end_of_semicolon(path)) {
        room << path.substr(0, start + 1);
        path.remove_prefix(start + 1);
        const std::string_view parameter = path.substr(0, path.find_first_of(";/"));
        if (!parameter.empty()) append_masked(room, parameter);
        path.remove_prefix(parameter.size());
    }
    room << path;
    return room.view();
}

std::string_view masked_query(std::string_view query, TextBuffer& room) {
    while (!query.empty()) {
        append_masked(room, take_until(query, '&'));
        if (!query.empty()) room << '&';
    }
    return room.view();
}

}  // namespace gatehouse::telemetry
