#include "proxy/cache/audience.hpp"

#include <algorithm>

#include "base/secrets.hpp"
#include "http/message/header_names.hpp"
#include "http/message/syntax.hpp"
#include "route/snapshot.hpp"

namespace gatehouse::proxy {
namespace {

using http::Token;

bool is_secret_key(const http::Key& key) {
    return key.kind == http::Key::Kind::cookie || is_secret_name(key.name);
}

// Of the "name=value" pairs that follow any of `starts`, as in a query or among a path's parameters.
bool has_secret_parameter(std::string_view text, std::string_view starts) {
    for (std::size_t at = text.find_first_of(starts); at != std::string_view::npos;
         at = text.find_first_of(starts)) {
        text.remove_prefix(at + 1);
        TextBuffer name;
        http::append_decoded(name, text.substr(0, text.find_first_of("=?&;/")), http::Plus::is_space);
        if (is_secret_name(name.view())) return true;
    }
    return false;
}

// A secret that the route itself adds is the same for all callers.
bool passes_on_a_secret(const route::Request& request, const http::RequestHead& to_backend) {
    const http::RequestHead& from_client = request.head;
    const auto is_passed_on = [&](const http::Field& field) {
        return (is_secret_name(field.name) ||
                request.settings.reserved_headers->about_the_caller().has(field.name)) &&
               std::ranges::count(to_backend.headers, field.value, &http::Field::value) > 0;
    };
    return to_backend.headers.has(Token::authorization) || to_backend.headers.has(Token::cookie) ||
           std::ranges::any_of(from_client.headers, is_passed_on) ||
           has_secret_parameter(to_backend.path, ";") ||
           (has_secret_parameter(from_client.query, "?&;") && has_secret_parameter(to_backend.query, "?&;"));
}

bool names_the_callers_address(std::string_view name) {
    return http::is_alias_of(name, "x-forwarded-for") || http::is_alias_of(name, "x-real-ip");
}

// The text whose digest tells audiences apart. No part of it holds a line break.
class AudienceText {
public:
    AudienceText(const http::RequestHead& to_backend, const telemetry::Trace& trace)
        : headers_{to_backend.headers}, trace_id_{trace.id()} {
        text_ << to_backend.path << to_backend.query;
        // Backends build links from what proxies say of the public address, and never list that in Vary.
        for (const http::Field& field : headers_) {
            if (http::looks_like_forwarding(field.name) && !names_the_callers_address(field.name))
                text_ << '\n' << field.name << ':' << field.value;
        }
    }

    void add_name(std::string_view name) { text_ << '\n' << Digits{name.size()} << ' ' << name; }

    // What differs on every request would leave nothing to share.
    void add_header(std::string_view name) {
        if (http::is_request_id(name)) return;
        text_ << '\n' << name;
        for (const http::Field& field : headers_) {
            if (!http::is_alias_of(field.name, name)) continue;
            const std::size_t at = field.value.find(trace_id_);
            text_ << '\r' << (field.is_named(name) ? "" : field.name) << ':' << field.value.substr(0, at);
            if (at != std::string_view::npos) text_ << '\0' << field.value.substr(at + trace_id_.size());
        }
    }

    Sha256 digest() const { return Sha256::of({text_.view()}); }

private:
    const http::Headers& headers_;
    std::string_view trace_id_;
    TextBuffer text_;
};

}  // namespace

filters::Audience audience_of(const http::RequestHead& to_backend, const route::Arm& arm,
                              const route::RequestEdits& edits, const filters::FilterState& filtered,
                              const route::Request& request) {
    const filters::Messages& messages = filtered.messages;
    bool is_personal = messages.is_identified || request.peer.has_connection_login() ||
                       !messages.request.variables.empty() || passes_on_a_secret(request, to_backend);

    AudienceText text{to_backend, messages.trace};
    text.add_name(messages.route);
    text.add_name(arm.name);
    text.add_name(arm.server_set->service());
    text.add_name(edits.forward().fixed_host);
    // The route was chosen by it, so the backend will know it too. Standard headers are left to Vary.
    for (const routing::Condition& condition : edits.matched().route->matcher.conditions) {
        const http::Key& key = condition.key();
        if (key.kind == http::Key::Kind::header && key.name.starts_with("x-")) text.add_header(key.name);
    }
    for (const std::string_view name : messages.set_headers) text.add_header(name);
    edits.for_each_filled_header([&](const route::NamedTemplate& field) {
        const auto is_an_id = [&](const http::Key& key) {
            return key.kind == http::Key::Kind::client_ip
                       ? names_the_callers_address(field.name)
                       : key.kind == http::Key::Kind::header && http::is_request_id(key.name);
        };
        if (field.keys.empty() || !std::ranges::all_of(field.keys, is_an_id)) text.add_header(field.name);
        // The route may pass a credential on under another name.
        is_personal = is_personal || std::ranges::any_of(field.keys, [&](const http::Key& key) {
                          return is_secret_key(key) && routing::value_of(key, messages.request);
                      });
    });
    return {text.digest(), is_personal};
}

}  // namespace gatehouse::proxy
