#include "http/message/methods.hpp"

#include "base/sort_unique.hpp"
#include "http/message/syntax.hpp"

namespace gatehouse::http {
namespace {

Result<std::string> parse_method(std::string_view text) {
    if (!is_token(text)) return Error{R"(expected one method, such as "GET")"};
    return upper_case(text);
}

}  // namespace

std::vector<std::string> parse_methods(const std::vector<config::Setting>& items) {
    std::vector<std::string> methods;
    for (const config::Setting& item : items) {
        const auto method = item.parsed_quoting(parse_method);
        if (method) methods.push_back(*method);
        if (method == "GET") methods.emplace_back("HEAD");
    }
    sort_unique(methods);
    return methods;
}

}  // namespace gatehouse::http
