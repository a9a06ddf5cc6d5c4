#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gatehouse::http {

// The field names that the gateway acts on, recognised once when a field is parsed.
enum class Token : std::uint8_t {
    other,

    // About one connection, never passed on.
    connection,
    http2_settings,
    keep_alive,
    proxy_authenticate,
    proxy_authorization,
    proxy_connection,
    te,
    transfer_encoding,
    upgrade,

    // Said by proxies about the client.
    forwarded,
    x_forwarded_for,
    x_forwarded_host,
    x_forwarded_port,
    x_forwarded_prefix,
    x_forwarded_proto,

    // Trace context.
    traceparent,
    tracestate,
    b3,
    x_b3_flags,
    x_b3_parentspanid,
    x_b3_sampled,
    x_b3_spanid,
    x_b3_traceid,

    accept_encoding,
    access_control_request_headers,
    access_control_request_method,
    authorization,
    cache_control,
    content_encoding,
    content_length,
    content_type,
    cookie,
    date,
    etag,
    expect,
    host,
    if_match,
    if_modified_since,
    if_none_match,
    if_range,
    if_unmodified_since,
    last_modified,
    location,
    max_forwards,
    origin,
    proxy_status,
    range,
    trailer,
    vary,
    via,
};

// In the order of Token.
inline constexpr auto token_names = std::to_array<std::string_view>({
    "",
    "connection",
    "http2-settings",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
    "forwarded",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-port",
    "x-forwarded-prefix",
    "x-forwarded-proto",
    "traceparent",
    "tracestate",
    "b3",
    "x-b3-flags",
    "x-b3-parentspanid",
    "x-b3-sampled",
    "x-b3-spanid",
    "x-b3-traceid",
    "accept-encoding",
    "access-control-request-headers",
    "access-control-request-method",
    "authorization",
    "cache-control",
    "content-encoding",
    "content-length",
    "content-type",
    "cookie",
    "date",
    "etag",
    "expect",
    "host",
    "if-match",
    "if-modified-since",
    "if-none-match",
    "if-range",
    "if-unmodified-since",
    "last-modified",
    "location",
    "max-forwards",
    "origin",
    "proxy-status",
    "range",
    "trailer",
    "vary",
    "via",
});
static_assert(token_names.size() == static_cast<std::size_t>(Token::via) + 1);
static_assert(token_names.size() < 64, "Headers has a bit for each");

Token token_of(std::string_view name);
// In lower case.
constexpr std::string_view name_of(Token token) {
    return token_names[static_cast<std::size_t>(token)];
}

constexpr bool is_hop_by_hop(Token token) {
    return token >= Token::connection && token <= Token::upgrade;
}
constexpr bool is_about_forwarding(Token token) {
    return token >= Token::forwarded && token <= Token::x_forwarded_proto;
}
constexpr bool is_trace_context(Token token) {
    return token >= Token::traceparent && token <= Token::x_b3_traceid;
}
// Whether a change to it could make two hops disagree on where a message ends or whom it is for.
constexpr bool is_structural(Token token) {
    return is_hop_by_hop(token) || token == Token::content_length || token == Token::host;
}

}  // namespace gatehouse::http
