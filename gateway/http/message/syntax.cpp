#include "http/message/syntax.hpp"

#include <fmt/core.h>

#include "net/tcp/address.hpp"

namespace gatehouse::http {
namespace {

constexpr CharSet host_characters = alphanumerics + "-._~";

}  // namespace

bool is_alias_of_a_forwarding_field(std::string_view name) {
    constexpr std::string_view family = "x-forwarded-";
    return is_alias_of(name.substr(0, family.size()), family) || is_alias_of(name, "x-real-ip");
}

bool is_target(std::string_view text) {
    return bytes::find_first(text, [](auto c) { return (c <= ' ') | (c >= 0x7f) | (c == '#'); }) ==
           text.size();
}

std::optional<Authority> parse_authority(std::string_view text) {
    const bool bracketed = text.starts_with('[');
    const std::string_view host =
        text.substr(0, bracketed ? text.find(']') + 1 : host_characters.run_length(text));
    if (host.empty() || (bracketed && !net::is_bracketed_v6(host))) return std::nullopt;

    std::string_view port = text.substr(host.size());
    if (!take_until(port, ':').empty()) return std::nullopt;
    if (!port.empty() && !parse_digits<std::uint16_t>(port)) return std::nullopt;
    return Authority{host, port};
}

std::optional<Failure> set_request_line(RequestHead& head, std::string_view method,
                                        std::string_view authority, std::string_view target) {
    if (!is_token(method)) return Failure::bad_request;
    head.method = method;
    if (method == "CONNECT") return Failure::not_implemented;

    const bool has_form = target.starts_with('/') || (target == "*" && method == "OPTIONS");
    if (!has_form || !is_target(target)) return Failure::bad_request;
    head.path = target.substr(0, target.find('?'));
    head.query = target.substr(head.path.size());

    if (authority.empty() ? head.version != Version::http1_0 : !parse_authority(authority))
        return Failure::bad_request;
    head.authority = authority;
    return std::nullopt;
}

void remove_connection_fields(Headers& headers) {
    if (!headers.may_have(Token::connection, Token::upgrade)) return;
    for (std::string_view rest = headers.joined(Token::connection); !rest.empty();) {
        const std::string_view name = trim(take_until(rest, ','));
        if (!name.empty() && !is_structural(token_of(name))) headers.remove(name);
    }
    headers.remove_if([](const Field& field) { return is_hop_by_hop(field.token); });
}

void remove_forbidden_trailers(Headers& trailers) {
    trailers.remove_if([](const Field& field) {
        constexpr std::array harmless{Token::other, Token::proxy_status, Token::etag, Token::last_modified};
        return std::ranges::count(harmless, field.token) == 0 || looks_like_forwarding(field.name);
    });
}

Result<std::string> parse_editable_name(std::string_view name) {
    if (!is_token(name)) return Error{fmt::format(R"("{}" is not a header name)", name)};
    const Token token = token_of(name);
    if (token == Token::host) return Error{R"(the Host header is chosen with "upstream_host")"};
    if (is_structural(token))
        return Error{fmt::format("{} belongs to the connection, and the gateway manages it", name)};
    return std::string{name};
}

Result<std::string> parse_field_value(std::string_view text) {
    if (!is_field_value(text)) return Error{"the value has a line break or another control character"};
    return std::string{trim(text)};
}

}  // namespace gatehouse::http
