#include "routing/key.hpp"

#include "base/stable_hash.hpp"
#include "http/uri.hpp"

namespace gatehouse::routing {
namespace {

using Test = std::function<bool(std::string_view)>;

bool any_header(const Request& request, std::string_view name, const Test& test) {
    if (name == "host") return !request.head->authority.empty() && test(request.head->authority);
    return std::ranges::any_of(request.head->headers, [&](const http::Field& field) {
        return field.is_named(name) && test(field.value);
    });
}

bool any_cookie(const Request& request, std::string_view name, const Test& test) {
    for (const http::Field& field : request.head->headers) {
        if (field.token != http::Token::cookie) continue;
        for (std::string_view rest = field.value; !rest.empty();) {
            std::string_view cookie = take_until(rest, ';');
            if (trim(take_until(cookie, '=')) == name && test(trim(cookie))) return true;
        }
    }
    return false;
}

bool any_parameter(const Request& request, std::string_view name, const Test& test) {
    std::string_view rest = request.head->query;
    for (take_until(rest, '?'); !rest.empty();) {
        std::string_view parameter = take_until(rest, '&');
        if (!is_parameter_named(parameter, name)) continue;
        take_until(parameter, '=');
        TextBuffer value;
        http::append_decoded(value, parameter, http::Plus::is_space);
        if (test(request.arena->copy(value.view()))) return true;
    }
    return false;
}

}  // namespace

bool any_value(const Key& key, const Request& request, const Test& test) {
    using Kind = Key::Kind;
    const std::string& name = key.name;
    switch (key.kind) {
    case Kind::client_ip: return test(request.client_text);
    case Kind::header: return any_header(request, name, test);
    case Kind::cookie: return any_cookie(request, name, test);
    case Kind::query: return any_parameter(request, name, test);
    case Kind::var:
        return std::ranges::any_of(request.variables, [&](const net::Variable& each) {
            return each.name == name && test(each.value);
        });
    }
    return false;
}

std::optional<std::string_view> value_of(const Key& key, const Request& request) {
    std::optional<std::string_view> first;
    const auto take = [&](std::string_view value) {
        first = first ? request.arena->join({*first, ",", value}) : value;
        return key.kind != Key::Kind::var;
    };
    any_value(key, request, std::ref(take));
    return first;
}

std::uint64_t hash_of_caller(const Key& key, const Request& request) {
    const std::string_view value = value_of(key, request).value_or("");
    return stable_hash(value.empty() ? request.client_text : value);
}

bool is_parameter_named(std::string_view parameter, std::string_view name) {
    TextBuffer decoded;
    http::append_decoded(decoded, take_until(parameter, '='), http::Plus::is_space);
    return decoded.view() == name;
}

}  // namespace gatehouse::routing
