#include "http/message/header_names.hpp"

#include <algorithm>

#include "http/message/syntax.hpp"

namespace gatehouse::http {
namespace {

bool folds_before(std::string_view a, std::string_view b) {
    return std::ranges::lexicographical_compare(a, b, {}, fold_name_character, fold_name_character);
}

}  // namespace

void HeaderNames::add(std::string_view name) {
    if (name.empty() || has(name)) return;
    names_.emplace(std::ranges::lower_bound(names_, name, folds_before), name);
    initials_[name.size() % initials_.size()] |=
        alphanumerics.has(name.front()) ? bit_for(name.front()) : ~0U;
}

void HeaderNames::add(const HeaderNames& others) {
    for (const std::string& name : others.names_) add(name);
}

void HeaderNames::remove(std::string_view name) {
    std::erase_if(names_, [&](const std::string& each) { return is_alias_of(each, name); });
}

void HeaderNames::remove(const HeaderNames& others) {
    std::erase_if(names_, [&](const std::string& each) { return others.has(each); });
}

bool HeaderNames::search(std::string_view name) const {
    return std::ranges::binary_search(names_, name, folds_before);
}

bool HeaderNames::remove_from(Headers& headers) const {
    if (empty()) return false;
    const std::size_t before = headers.size();
    headers.remove_if([this](const Field& field) { return has(field.name); });
    return headers.size() != before;
}

bool is_request_id(std::string_view name) {
    constexpr std::array endings{"request-id", "requestid", "correlation-id", "correlationid",
                                 "trace-id",   "traceid",   "request-start"};
    return is_trace_context(token_of(name)) || std::ranges::any_of(endings, [&](std::string_view ending) {
               return name.size() >= ending.size() &&
                      is_alias_of(name.substr(name.size() - ending.size()), ending);
           });
}

bool is_method_override(std::string_view name) {
    return is_alias_of(name, "x-http-method-override") || is_alias_of(name, "x-http-method") ||
           is_alias_of(name, "x-method-override");
}

}  // namespace gatehouse::http
