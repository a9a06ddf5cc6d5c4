#include "filters/credential.hpp"

#include "http/message/syntax.hpp"

namespace gatehouse::filters {

CredentialPlace::CredentialPlace(config::Section& section, std::string default_header)
    : key_{http::Key::Kind::header, std::move(default_header)} {
    const auto from = section.find({"from", "The header, cookie or query parameter with the credential"});
    if (!from) {
        section.note_effect("from", [this] { return key_.text(); });
        return;
    }
    key_ = from->parsed(http::Key::parse).value_or(key_);
    if (key_.kind == http::Key::Kind::client_ip || key_.kind == http::Key::Kind::var)
        from->error("expected header:NAME, cookie:NAME or query:NAME");
}

Result<std::string_view, Outcome> CredentialPlace::find_in(const routing::Request& request) const {
    std::optional<std::string_view> first;
    const auto is_second = [&](std::string_view value) { return std::exchange(first, value).has_value(); };
    const auto is_alias = [&](const http::Field& field) {
        return http::is_alias_of(field.name, key_.name) && !field.is_named(key_.name);
    };
    if (routing::any_value(key_, request, std::ref(is_second))) return Outcome{"repeated"};
    if (!first || first->empty()) return Outcome{"missing"};
    if (key_.kind == http::Key::Kind::header && std::ranges::any_of(request.head->headers, is_alias))
        return Outcome{"repeated"};
    return *first;
}

}  // namespace gatehouse::filters
