#pragma once

#include <cstdint>
#include <string_view>

namespace gatehouse {

// Everything that can go wrong with a request. traits_of() is the one place that says what each means.
enum class Failure : std::uint8_t {
    bad_request,
    no_route,
    method_not_allowed,
    client_timeout,
    body_too_large,
    target_too_long,
    head_too_large,
    not_implemented,
    version_not_supported,
    loop_detected,
    client_closed,

    no_servers,
    breaker_open,
    pool_full,
    overloaded,
    shutting_down,

    dns_failed,
    connect_refused,
    connect_timeout,
    never_sent,        // A pooled connection closed before any of the request was written.
    stale_connection,  // A pooled connection closed without a byte of the response.
    upstream_reset,
    upstream_protocol,
    upstream_status,
    response_timeout,
    idle_timeout,
};

// Only a backend's faults count against breakers and servers. A client's never lead to a fallback.
enum class Blame : std::uint8_t { client, gateway, backend };

enum class Retry : std::uint8_t {
    never,
    if_idempotent,  // The backend may have acted on the request.
    always,         // Nothing reached a backend.
};

struct FailureTraits {
    std::string_view cause;  // The same in responses, logs and metrics.
    int status;
    std::string_view proxy_error;  // RFC 9209.
    Blame blame;
    Retry retry;
    std::string_view title;
};

FailureTraits traits_of(Failure failure);

}  // namespace gatehouse
