#include "route/forward.hpp"

#include "http/client/logins.hpp"
#include "http/message/syntax.hpp"

namespace gatehouse::route {
namespace {

void read_upstream_host(Forward& forward, config::Section& route, const http::Url* url) {
    std::string host = url == nullptr ? "client" : "server";
    if (const auto setting = route.find("upstream_host")) {
        host = setting->text().value_or(host);
        if (!http::parse_authority(host)) setting->error(R"(expected "client", "server" or a host name)");
    }
    route.note_effect("upstream_host", [&] { return host; });
    // A server that is told its own name puts that into its redirects.
    forward.rewrite_location = host == "server";
    // A URL's host is sent as it was written, without a port that it left out.
    if (host == "server" && url != nullptr) host = url->authority;

    forward.host = host == "client"   ? Forward::HostPolicy::client
                   : host == "server" ? Forward::HostPolicy::server
                                      : Forward::HostPolicy::fixed;
    forward.fixed_host = std::move(host);
}

}  // namespace

std::uint64_t Forward::caller_hash_of(const Request& request) const {
    if (sticky) return routing::hash_of_caller(*sticky, request.for_routing);
    return request.peer.has_connection_login() ? request.peer.logins->seed() : request.draw();
}

const Arm& Forward::likely_arm(const Request& request, std::size_t worker) const {
    if (!is_split()) return arms.front();
    ArmSet without_servers;
    for (std::size_t index = 0; index < arms.size(); ++index)
        without_servers[index] = !arms[index].has_servers(worker);
    return arms[place_among(arms, without_servers, caller_hash_of(request)).value_or(0)];
}

Forward parse_forward(config::Section& route, const http::Url* url,
                      const routing::Template::HasCapture& has_capture) {
    Forward forward{.base_path = url == nullptr ? "" : url->path};
    if (const auto sticky = route.find_unless_false("sticky"))
        forward.sticky = sticky->parsed(http::Key::parse);
    read_upstream_host(forward, route, url);
    forward.path = PathEdits::parse(route, has_capture);
    forward.query = QueryEdits::parse(route.section("query"), has_capture);
    forward.request_headers = HeaderEdits::parse(route.section("request_headers"), has_capture);
    route.read("rewrite_location", forward.rewrite_location);

    route.read_timeout("response_timeout", forward.response_timeout);
    forward.failure_statuses.read(route, "failure_statuses");
    http::grpc::read_statuses(route, "failure_grpc_statuses", forward.failure_grpc_statuses);
    const auto retry = route.section_unless_false("retry");
    forward.retry = retry ? resilience::parse_retry(*retry) : resilience::RetrySettings{.attempts = 1};
    return forward;
}

}  // namespace gatehouse::route
