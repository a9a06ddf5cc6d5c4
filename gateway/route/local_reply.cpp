#include "route/local_reply.hpp"

#include "base/files.hpp"
#include "base/text/json_writer.hpp"
#include "http/message/syntax.hpp"
#include "route/edits/header_edits.hpp"
#include "route/snapshot.hpp"

namespace gatehouse::route {
namespace {

using http::Token;

std::optional<std::string> read_body(const config::Setting& source) {
    if (source.key() == "body") return source.text();
    const auto path = source.path();
    return path ? source.accept(read_file(*path)) : std::nullopt;
}

// JSON is what an API's stand-in answers usually are, and clients choose their parser by the type.
std::string_view likely_type_of(std::string_view body) {
    const std::size_t first = body.find_first_not_of(" \t\r\n");
    const std::size_t last = body.find_last_not_of(" \t\r\n");
    const bool is_json = first != std::string_view::npos && ((body[first] == '{' && body[last] == '}') ||
                                                             (body[first] == '[' && body[last] == ']'));
    return is_json ? "application/json" : "text/plain; charset=utf-8";
}

// Trailers-only: the status is in the head, and nothing follows.
LocalReply grpc_problem(Failure failure, const Request& request) {
    LocalReply response{{.status = 200}};
    response.head.headers.add(Token::content_type, "application/grpc");
    http::grpc::add_status(response.head.headers, failure);
    add_proxy_status(response.head.headers, failure, request.snapshot.name);
    return response;
}

}  // namespace

void LocalReply::add_type_if_missing() {
    if (!body.empty() && !head.headers.has(Token::content_type))
        head.headers.add(Token::content_type, likely_type_of(body));
}

Respond Respond::parse(config::Section section) {
    Respond respond;
    section.read("status", respond.status, {200, 599});
    if (const auto source = section.one_of({"body", "file"})) {
        respond.body = read_body(*source).value_or("");
        if (!respond.body.empty() && !http::status_allows_body(respond.status))
            source->error("a response with this status has no body");
    }

    for (const config::Setting& entry : section.section("headers").entries()) {
        const auto name = entry.accept(http::parse_editable_name(entry.key()));
        for (const config::Setting& item : entry.items()) {
            if (const auto value = item.parsed(http::parse_field_value); name && value)
                respond.headers.emplace_back(*name, *value);
        }
    }
    section.reject_unknown_keys();
    return respond;
}

LocalReply Respond::response() const {
    LocalReply response{{.status = status}, body};
    for (const auto& [name, value] : headers) response.head.headers.add(name, value);
    response.add_type_if_missing();
    return response;
}

Redirect Redirect::parse(config::Section section, const routing::Template::HasCapture& has_capture) {
    Redirect redirect;
    if (const auto to = section.require("to", R"("/v2/{**}")")) {
        if (to->text() == "") to->error("the target is empty");
        auto target = routing::Template::read(*to, routing::Template::Use::url, has_capture);
        if (target) redirect.to = std::move(*target);
    }
    if (const auto status = section.find("status")) {
        redirect.status = static_cast<int>(status->integer({301, 308}).value_or(redirect.status));
        if (redirect.status >= 304 && redirect.status <= 306)
            status->error("a redirect is 301, 302, 303, 307 or 308");
    }
    section.note_effect("status", [&] { return redirect.status; });
    section.reject_unknown_keys();
    return redirect;
}

std::optional<LocalReply> Redirect::response(const Scope& scope) const {
    TextBuffer expanded;
    if (!scope.expand(expanded, to)) return std::nullopt;
    std::string_view location = expanded.view();
    // Empty values must not turn "/{a}/{b}" into "//host".
    while (location.starts_with("//") && !to.starts_with("//")) location.remove_prefix(1);

    const std::string_view before_fragment = location.substr(0, location.find('#'));
    const std::string_view query =
        before_fragment.find('?') == std::string_view::npos ? scope.request.head->query : "";
    LocalReply response{{.status = status}};
    http::Headers& headers = response.head.headers;
    headers.add(Token::location,
                headers.arena().join({before_fragment, query, location.substr(before_fragment.size())}));
    return response;
}

LocalReply redirect_to_https(const Request& request, std::uint16_t port) {
    const std::string_view host = http::split_authority(request.caller.authority).host;
    const Digits digits{port};
    LocalReply response{{.status = 308}};
    http::Headers& headers = response.head.headers;
    headers.add(Token::location, headers.arena().join({"https://", host, port == 443 ? "" : ":",
                                                       port == 443 ? std::string_view{} : digits,
                                                       request.head.path, request.head.query}));
    return response;
}

LocalReply problem(Failure failure, Request& request) {
    if (request.is_grpc) return grpc_problem(failure, request);
    const FailureTraits traits = traits_of(failure);
    TextBuffer body;
    JsonWriter json{body};
    json.open('{')
        .key("status")
        .number(static_cast<std::uint64_t>(traits.status))
        .key("title")
        .string(traits.title);
    json.key("cause").string(traits.cause).key("trace_id").string(request.trace.id()).close('}');

    LocalReply response{{.status = traits.status}, request.arena().copy((body << '\n').view())};
    http::Headers& headers = response.head.headers;
    headers.add(Token::content_type, "application/problem+json");
    headers.add("cache-control", "no-store");
    add_proxy_status(headers, failure, request.snapshot.name);
    if (failure == Failure::method_not_allowed)
        headers.add("allow", request.snapshot.routes->allowed_methods(request.for_routing));
    return response;
}

void add_proxy_status(http::Headers& headers, Failure failure, std::string_view gateway_name) {
    headers.add(Token::proxy_status,
                headers.arena().join({gateway_name, "; error=", traits_of(failure).proxy_error}));
}

void add_proxy_status_of_fallback(http::Headers& headers, Failure failure, std::string_view gateway_name) {
    const FailureTraits traits = traits_of(failure);
    headers.add(Token::proxy_status, headers.arena().join({gateway_name, "; error=", traits.proxy_error,
                                                           "; details=\"", traits.cause, "\""}));
}

}  // namespace gatehouse::route
