#include "discovery/wildcards.hpp"

#include <fnmatch.h>

#include "http/message/uri.hpp"

namespace gatehouse::discovery {
namespace {

Result<std::string> parse_wildcard(std::string_view text) {
    if (text.empty() || !(http::unreserved_characters + "*?").has_all(text))
        return Error{R"(expected a service's name, which may have the wildcards * and ?, such as "shop-*")"};
    return lower_case(text);
}

}  // namespace

Wildcards Wildcards::parse(const std::vector<config::Setting>& items) {
    Wildcards wildcards;
    for (const config::Setting& item : items) {
        if (auto pattern = item.parsed_quoting(parse_wildcard))
            wildcards.patterns_.push_back(std::move(*pattern));
    }
    return wildcards;
}

std::vector<std::string> Wildcards::examples() const {
    std::vector<std::string> names = patterns_;
    for (std::string& name : names)
        std::ranges::replace_if(
            name, [](char c) { return c == '*' || c == '?'; }, 'x');
    return names;
}

bool Wildcards::match(const std::string& name) const {
    return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
        return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    });
}

}  // namespace gatehouse::discovery
