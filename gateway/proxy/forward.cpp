#include "proxy/forward.hpp"

#include "http/syntax.hpp"

namespace gatehouse::proxy {
namespace {

void read_upstream_host(Forward& forward, config::Section& route, const http::Url* url) {
    std::string host = url == nullptr ? "client" : "server";
    if (const auto setting = route.find("upstream_host")) {
        host = setting->text().value_or(host);
        if (!http::parse_authority(host)) setting->error(R"(expected "client", "server" or a host name)");
    }
    route.note_effect("upstream_host", [&] { return host; });
    // A URL's host is sent as it was written, without a port that it left out.
    if (host == "server" && url != nullptr) host = url->authority;

    forward.host = host == "client"   ? Forward::Host::client
                   : host == "server" ? Forward::Host::server
                                      : Forward::Host::fixed;
    forward.fixed_host = std::move(host);
}

}  // namespace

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

}  // namespace gatehouse::proxy
