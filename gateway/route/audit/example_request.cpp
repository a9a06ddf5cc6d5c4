#include "route/audit/example_request.hpp"

#include <filesystem>

namespace gatehouse::route {

ExampleRequest::ExampleRequest(std::string_view path, std::string_view method, std::string_view host) {
    head_.method = arena_.copy(method);
    head_.path = arena_.copy(path);
    request_.host = head_.authority =
        host.starts_with('*') ? arena_.join({"any-name", host.substr(1)}) : arena_.copy(host);
    const auto parsed = routing::Path::parse(head_.path, arena_);
    is_valid_ = parsed.has_value();
    request_.path = parsed.value_or(routing::Path{});
}

void ExampleRequest::supply(const std::vector<http::Key>& keys, std::string_view value) {
    using enum http::Key::Kind;
    value = request_.client_text = arena_.copy(value);
    head_.headers = {};
    head_.query = "?";
    variables_.clear();
    for (const http::Key& key : keys) {
        const std::string_view pair = arena_.join({key.name, "=", value});
        if (key.kind == header) head_.headers.add(key.name, value);
        if (key.kind == header && key.name == "host") head_.authority = value;
        if (key.kind == cookie) head_.headers.add(http::Token::cookie, pair);
        if (key.kind == query) head_.query = arena_.join({head_.query, "&", pair});
        if (key.kind == var) variables_.push_back({key.name, std::string{value}});
    }
    request_.variables = variables_;
}

std::optional<std::string> ExampleRequest::backend_path(std::string_view base_path, const PathEdits& edits,
                                                        const routing::Pattern& pattern) const {
    const auto edited = is_for(pattern) ? edits.apply({request_, pattern}, arena_) : std::nullopt;
    const auto parsed =
        edited ? routing::Path::parse(arena_.join({base_path, edited->path, "/"}), arena_) : std::nullopt;
    if (!parsed) return std::nullopt;
    std::string path;
    for (const routing::Segment& segment : parsed->segments) path.append("/").append(segment.text);
    return path;
}

const Route* ExampleRequest::winner(const Routes& routes, const routing::Matcher& aim) const {
    for (const routing::Table::Match& match : routes.table.candidates(request_)) {
        const Route& route = *routes.all[match.route];
        if (route.matcher.takes_method(head_.method) && route.matcher.is_satisfied_whenever(aim))
            return &route;
    }
    return nullptr;
}

std::string ExampleRequest::text() const {
    return std::string{arena_.join({head_.method, " ", request_.host, head_.path})};
}

bool any_request_to(const Route& route, std::string_view path,
                    const std::function<bool(const ExampleRequest&)>& visit) {
    static const std::vector<std::string> any_host{""};
    static const std::vector<std::string> any_method{"GET",    "POST",    "PUT",     "PATCH",
                                                     "DELETE", "OPTIONS", "PROPFIND"};
    const routing::Matcher& matcher = route.matcher;
    for (const std::string& host : matcher.hosts.empty() ? any_host : matcher.hosts) {
        for (const std::string& method : matcher.methods.empty() ? any_method : matcher.methods) {
            if (visit(ExampleRequest{path, method, host})) return true;
        }
    }
    return false;
}

}  // namespace gatehouse::route
