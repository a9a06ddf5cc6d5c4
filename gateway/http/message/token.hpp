#pragma once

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

Token token_of(std::string_view name);
// In lower case.
std::string_view name_of(Token token);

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
