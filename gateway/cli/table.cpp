#include "cli/table.hpp"

#include <fmt/core.h>

#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "discovery/json.hpp"

namespace gatehouse::cli {

std::string cell_for(const boost::json::value& value) {
    std::string text;
    if (const auto* const object = value.if_object()) {
        for (const auto& [key, entry] : *object)
            text += fmt::format("{}{}={}", text.empty() ? "" : " ", std::string_view{key}, cell_for(entry));
    } else {
        for (const auto& item : discovery::items_of(value))
            text += (text.empty() ? "" : ",") + discovery::text_of(item);
    }
    TextBuffer line;
    append_on_one_line(line, text.empty() ? "-" : text);
    return std::string{line.view()};
}

void print_table(std::string_view what, const boost::json::value& entries,
                 const std::vector<std::string_view>& columns) {
    if (discovery::items_of(entries).empty()) return fmt::print("no {}\n", what);
    std::vector<std::vector<std::string>> rows{{}};
    for (const std::string_view column : columns) rows.front().push_back(upper_case(column));
    for (const auto& entry : discovery::items_of(entries)) {
        rows.emplace_back();
        for (const std::string_view column : columns)
            rows.back().push_back(cell_for(discovery::member(entry, column)));
    }
    std::vector<std::size_t> widths(columns.size());
    for (const auto& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], row[column].size());
    }
    for (const auto& row : rows) {
        for (std::size_t column = 0; column + 1 < row.size(); ++column)
            fmt::print("{:{}}  ", row[column], widths[column]);
        fmt::print("{}\n", row.back());
    }
}

}  // namespace gatehouse::cli
