#include "telemetry/masking.hpp"

#include "base/text.hpp"

namespace gatehouse::telemetry {
namespace {

void append_masked(TextBuffer& out, std::string_view parameter) {
    out << parameter.substr(0, parameter.find('=') + 1) << "***";
}

}  // namespace

std::string_view masked_path(std::string_view path, TextBuffer& room) {
    std::size_t start = path.find(';');
    if (start == std::string_view::npos) return path;
    for (; start != std::string_view::npos; start = path.find(';')) {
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
