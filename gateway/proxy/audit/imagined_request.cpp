#include "proxy/audit/imagined_request.hpp"

#include <filesystem>

#include "proxy/files/files.hpp"

namespace gatehouse::proxy {

std::optional<Reach> Reach::of(const Route& route) {
    if (const auto* const forward = std::get_if<Forward>(&route.target)) {
        Reach reach{{}, forward->base_path, forward->path};
        for (const Arm& arm : forward->arms) reach.places.push_back("the service " + arm.lane->service());
        return reach;
    }
    const auto* const handler = std::get_if<Handler>(&route.target);
    const auto* const files =
        handler == nullptr ? nullptr : dynamic_cast<const Files*>(handler->filter.get());
    if (files == nullptr) return std::nullopt;
    std::error_code ignored;
    return Reach{{"the files"}, std::filesystem::canonical(files->root(), ignored), files->edits()};
}

ImaginedRequest::ImaginedRequest(std::string_view path, std::string_view method, std::string_view host) {
    head_.method = arena_.copy(method);
    head_.path = arena_.copy(path);
    request_.host = head_.authority =
        host.starts_with('*') ? arena_.join({"any-name", host.substr(1)}) : arena_.copy(host);
    const auto parsed = routing::Path::parse(head_.path, arena_);
    is_valid_ = parsed.has_value();
    request_.path = parsed.value_or(routing::Path{});
}

std::optional<std::string> ImaginedRequest::backend_path(const Reach& reach,
                                                         const routing::Pattern& pattern) const {
    const auto edited = is_for(pattern) ? reach.edits.apply({request_, pattern}, arena_) : std::nullopt;
    const auto parsed = edited
                            ? routing::Path::parse(arena_.join({reach.base_path, edited->path, "/"}), arena_)
                            : std::nullopt;
    if (!parsed) return std::nullopt;
    std::string path;
    for (const routing::Segment& segment : parsed->segments) path.append("/").append(segment.text);
    return path;
}

const Route* ImaginedRequest::winner(const Routes& routes, const Route& aim) const {
    for (const routing::Table::Match& match : routes.table.candidates(request_)) {
        const Route& route = *routes.all[match.route];
        if (route.matcher.takes_method(head_.method) && route.matcher.is_satisfied_whenever(aim.matcher))
            return &route;
    }
    return nullptr;
}

std::string ImaginedRequest::text() const {
    return std::string{arena_.join({head_.method, " ", request_.host, head_.path})};
}

bool any_request_to(const Route& route, std::string_view path,
                    const std::function<bool(const ImaginedRequest&)>& visit) {
    static const std::vector<std::string> any_host{""};
    static const std::vector<std::string> any_method{"GET",    "POST",    "PUT",     "PATCH",
                                                     "DELETE", "OPTIONS", "PROPFIND"};
    const routing::Matcher& matcher = route.matcher;
    for (const std::string& host : matcher.hosts.empty() ? any_host : matcher.hosts) {
        for (const std::string& method : matcher.methods.empty() ? any_method : matcher.methods) {
            if (visit(ImaginedRequest{path, method, host})) return true;
        }
    }
    return false;
}

}  // namespace gatehouse::proxy
