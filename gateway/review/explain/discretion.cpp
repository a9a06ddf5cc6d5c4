#include "review/explain/discretion.hpp"

#include <fmt/core.h>

#include <boost/json/object.hpp>

namespace gatehouse::review {

Discretion::Discretion(const Inspection::Table& route) {
    for (const auto& [name, entry] : route.ledger->under(route.name)) {
        // Hosts only choose requests, and a rehearsal hides a URL's path itself.
        if (name == route.name + ".hosts" || name == route.name + ".url") continue;
        for (const auto& [written, meant] : entry.substitutions) {
            const std::size_t default_at = written.find(":-");
            const std::string reference = written.substr(0, std::min(default_at, written.size() - 1)) + '}';
            TextBuffer encoded;
            http::append_encoded(encoded, meant);
            references_[std::string{trim(meant)}] = references_[std::string{encoded.view()}] = reference;
        }
    }
    references_.erase("");
}

boost::json::array Discretion::fields(const http::Headers& headers) const {
    boost::json::array shown;
    for (const http::Field& field : headers) {
        if (field.token != http::Token::host)
            shown.emplace_back(
                boost::json::object{{"name", field.name}, {"value", value(field.name, field.value)}});
    }
    return shown;
}

std::string Discretion::query(std::string_view query) const {
    std::string shown;
    while (!query.empty()) {
        std::string_view parameter = take_until(query, '&');
        const bool has_value = parameter.find('=') != std::string_view::npos;
        const std::string_view name = take_until(parameter, '=');
        shown.append(name)
            .append(has_value ? '=' + value(name, parameter) : "")
            .append(query.empty() ? "" : "&");
    }
    return shown;
}

std::string Discretion::value(std::string_view name, std::string_view text) const {
    if (config::is_secret_name(name)) return "***";
    std::string shown;
    while (!text.empty()) {
        // Backwards, the longest of those that fit comes first.
        const auto reference = std::find_if(references_.rbegin(), references_.rend(),
                                            [&](const auto& each) { return text.starts_with(each.first); });
        const bool is_found = reference != references_.rend();
        const auto byte = static_cast<unsigned char>(text.front());
        shown += is_found      ? reference->second
                 : byte < 0x80 ? std::string(1, text.front())
                               : fmt::format("\\x{:02x}", byte);
        text.remove_prefix(is_found ? reference->first.size() : 1);
    }
    return shown;
}

}  // namespace gatehouse::review
