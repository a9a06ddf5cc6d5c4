#include "route/edits/backend_request.hpp"

#include "http/message/syntax.hpp"
#include "route/snapshot.hpp"

namespace gatehouse::route {
namespace {

using http::Token;

bool starts_with_segments(std::string_view path, std::string_view prefix) {
    constexpr CharSet ends_segment{"/?#;"};
    return path.starts_with(prefix) &&
           (path.size() == prefix.size() || ends_segment.has(path[prefix.size()]));
}

std::string_view without_default_port(std::string_view authority) {
    return authority.ends_with(":80") || authority.ends_with(":443")
               ? authority.substr(0, authority.rfind(':'))
               : authority;
}

}  // namespace

std::optional<Failure> BackendRequest::fill(const RequestEdits& edits,
                                            std::span<const http::Key* const> withheld) {
    const Request& request = *request_;
    const Forward& forward = *forward_;
    http::RequestHead& head = head_;
    Arena& arena = head.headers.arena();
    const auto edited = forward.path.apply({request.for_routing, *edits.serving().pattern}, arena);
    if (!edited) return Failure::bad_request;

    head.method = request.head.method;
    head.has_body = request.head.has_body;
    head.is_websocket = request.head.is_websocket;
    head.accepts_trailers = request.head.accepts_trailers || request.is_grpc;
    head.path = forward.base_path.empty() ? edited->path : arena.join({forward.base_path, edited->path});
    if (head.path.empty()) head.path = "/";
    if (request.settings.guarded_paths->may_be_taken_for_one(head.path, request.for_routing, edits))
        return Failure::ambiguous_path;
    head.query = request.head.query;
    prefix_ = request.caller.prefix.empty() ? edited->stripped_prefix
                                            : arena.join({request.caller.prefix, edited->stripped_prefix});

    head.headers.add_all(request.head.headers);
    for (const http::Key* const key : withheld) routing::remove_from(head, *key);
    if (const auto hops = hops_left(request.head))
        head.headers.set("max-forwards", arena.copy(Digits{*hops - 1}));
    add_forwarding_fields(head.headers, request.caller, request.peer, prefix_);
    const std::string_view version = name_of(request.head.version).substr(std::string_view{"HTTP/"}.size());
    head.headers.write_line(Token::via, version, " ", request.settings.name);
    add_trace_fields(head.headers, request.settings.exports(request.trace) ? begin_span() : request.trace,
                     request.settings.tracing);
    edits.apply(head, request.for_routing);
    return std::nullopt;
}

const telemetry::Trace& BackendRequest::begin_span() {
    span_ = &(head_.headers.arena().array<telemetry::Trace>(1)[0] = request_->trace.child());
    return *span_;
}

// The fields are changed where they are, since the route may have edited them.
void BackendRequest::begin_next_span() {
    const std::string_view before = span_id();
    const std::string_view after = begin_span().span_id();
    for (http::Field& field : head_.headers) {
        const std::size_t at =
            http::is_trace_context(field.token) ? field.value.find(before) : std::string_view::npos;
        if (at != std::string_view::npos)
            field.value = head_.headers.arena().join(
                {field.value.substr(0, at), after, field.value.substr(at + before.size())});
    }
}

http::RequestHead& BackendRequest::head_for(std::string_view server, TimePoint now) {
    if (std::exchange(has_been_sent_, true) && span_ != nullptr) begin_next_span();
    // What earlier attempts have used up is no longer the backend's to spend.
    if (request_->deadline && now != request_->arrival)
        http::grpc::set_timeout(head_.headers, *request_->deadline - now);
    const std::string_view chosen = forward_->host == Forward::HostPolicy::fixed    ? forward_->fixed_host
                                    : forward_->host == Forward::HostPolicy::client ? request_->head.authority
                                                                                    : std::string_view{};
    head_.authority = chosen.empty() ? server : chosen;
    return head_;
}

void BackendRequest::make_location_public(http::Headers& response, std::string_view server) const {
    std::string_view path = response.value(Token::location);
    const bool is_absolute = starts_ignoring_case(path, "http://") ||
                             starts_ignoring_case(path, "https://") || path.starts_with("//");
    if (is_absolute) {
        path.remove_prefix(path.find("//") + 2);
        const std::string_view authority = path.substr(0, path.find_first_of("/?#"));
        if (!is_ours(authority, server)) return;
        path.remove_prefix(authority.size());
    } else if (!path.starts_with('/')) {
        return;
    }

    if (starts_with_segments(path, forward_->base_path)) path.remove_prefix(forward_->base_path.size());
    const std::string_view prefix = starts_with_segments(path, prefix_) ? "" : prefix_;
    const Caller& caller = request_->caller;
    Arena& arena = response.arena();
    const std::string_view origin =
        is_absolute && !caller.authority.empty() ? arena.join({caller.scheme, "://", caller.authority}) : "";
    // A path that starts with two slashes would name a host.
    while (origin.empty() && prefix.empty() && path.starts_with("//")) path.remove_prefix(1);
    response.set("location",
                 arena.join({origin, prefix, prefix.empty() && !path.starts_with('/') ? "/" : "", path}));
}

bool BackendRequest::is_ours(std::string_view authority, std::string_view server) const {
    return std::ranges::any_of(
        std::array{server, head_.authority, request_->caller.authority}, [&](std::string_view ours) {
            return equal_ignoring_case(without_default_port(authority), without_default_port(ours));
        });
}

}  // namespace gatehouse::route
