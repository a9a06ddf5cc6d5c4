#pragma once

// Responses that the gateway makes itself.

#include <optional>
#include <string>
#include <vector>

#include "config/setting.hpp"
#include "route/request.hpp"

namespace gatehouse::route {

// The body outlives the exchange's use of it: it is the snapshot's, or in the request's arena.
struct LocalReply {
    http::ResponseHead head;
    std::string_view body;
    std::optional<Failure> cause;  // If it is a filter's refusal.

    void add_type_if_missing();
};

// The target `respond`.
struct Respond {
    int status = 200;
    std::string body;
    std::vector<std::pair<std::string, std::string>> headers;

    static Respond parse(config::Section section);
    LocalReply response() const;
};

// The target `redirect`. It keeps the request's query unless it has one of its own.
struct Redirect {
    int status = 302;
    routing::Template to;

    static Redirect parse(config::Section section, const routing::Template::HasCapture& has_capture);
    // Nothing if the request lacks a value that `to` needs.
    std::optional<LocalReply> response(const Scope& scope) const;
};

// To the same host and target, at `port`. The request has a host.
LocalReply redirect_to_https(const Request& request, std::uint16_t port);

// RFC 9457, or for a gRPC call its status. It names no backend.
LocalReply problem(Failure failure, Request& request);

// RFC 9209.
void add_proxy_status(http::Headers& headers, Failure failure, std::string_view gateway_name);
// Also names the cause, which a fallback's body does not.
void add_proxy_status_of_fallback(http::Headers& headers, Failure failure, std::string_view gateway_name);

}  // namespace gatehouse::route
