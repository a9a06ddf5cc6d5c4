#include "routing/key.hpp"

#include <fmt/core.h>

#include "config/diagnostics.hpp"
#include "http/syntax.hpp"

namespace gatehouse::routing {
namespace {

using Test = std::function<bool(std::string_view)>;

// In the order of Key::Kind.
const std::vector<std::string> kind_names{"client_ip", "header", "cookie", "query", "var"};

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

Result<Key> Key::parse(std::string_view text) {
    std::string_view name = text;
    const std::string kind_name = lower_case(take_until(name, ':'));
    const auto known = std::ranges::find(kind_names, kind_name);
    const auto kind = static_cast<Kind>(known - kind_names.begin());
    if (known == kind_names.end() || name.empty() != (kind == Kind::client_ip)) {
        return Error{fmt::format(
            R"("{}" is not one of client_ip, header:NAME, cookie:NAME, query:NAME and var:NAME{})", text,
            known == kind_names.end() ? config::suggestion(kind_name, kind_names) : "")};
    }
    if (kind == Kind::header && !http::is_token(name))
        return Error{fmt::format(R"("{}" is not a header name)", name)};
    const std::vector<std::string> variables{net::client_certificate_variables.begin(),
                                             net::client_certificate_variables.end()};
    if (kind == Kind::var && std::ranges::count(variables, name) == 0) {
        return Error{
            fmt::format(R"(nothing sets the variable "{}"{})", name, config::suggestion(name, variables))};
    }
    return Key{kind, kind == Kind::header ? lower_case(name) : std::string{name}};
}

std::string Key::text() const {
    return kind_names.at(static_cast<std::size_t>(kind)) + (name.empty() ? "" : ":" + name);
}

bool Key::any_value(const Request& request, const Test& test) const {
    switch (kind) {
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

std::optional<std::string_view> Key::value_in(const Request& request) const {
    std::optional<std::string_view> first;
    const auto take = [&](std::string_view value) {
        first = first ? request.arena->join({*first, ",", value}) : value;
        return kind != Kind::var;
    };
    any_value(request, std::ref(take));
    return first;
}

bool is_parameter_named(std::string_view parameter, std::string_view name) {
    TextBuffer decoded;
    http::append_decoded(decoded, take_until(parameter, '='), http::Plus::is_space);
    return decoded.view() == name;
}

}  // namespace gatehouse::routing
