#include "admin/exposition.hpp"

namespace gatehouse::admin {

std::string Exposition::labels(std::initializer_list<std::pair<std::string_view, std::string_view>> pairs) {
    std::string text;
    for (const auto& [name, value] : pairs) {
        text.append(text.empty() ? "" : ",").append(name).append("=\"");
        for (const char c : value) {
            if (c == '\\' || c == '"' || c == '\n') text += '\\';
            text += c == '\n' ? 'n' : c;
        }
        text += '"';
    }
    return text;
}

}  // namespace gatehouse::admin
