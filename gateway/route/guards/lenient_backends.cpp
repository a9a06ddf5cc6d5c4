#include "route/guards/lenient_backends.hpp"

#include <algorithm>

#include "http/message/header_names.hpp"
#include "route/files/file_server.hpp"
#include "routing/lenient_readings.hpp"

namespace gatehouse::route {
namespace {

// Pages load these by the names of their areas, as "/admin.js", from any server.
bool names_an_asset(const routing::Path& path) {
    const std::string_view name = path.segments.empty() ? "" : path.segments.back().text;
    return lists("js,mjs,css,map,html,png,jpg,svg,ico,woff2", name.substr(name.rfind('.') + 1));
}

std::string_view in_capitals(std::string_view text, Arena& arena) {
    const std::span<char> capitals = arena.array<char>(text.size());
    std::ranges::transform(text, capitals.begin(), [](char c) {
        return c >= 'a' && c <= 'z' ? static_cast<char>(c - ('a' - 'A')) : c;
    });
    return {capitals.data(), capitals.size()};
}

bool has_backend(const Route& route) {
    return !route.is_canned() && dynamic_cast<const FileServer*>(route.target->handler()) == nullptr;
}

// Puts the request's readings to the routes.
class LenientMatcher {
public:
    LenientMatcher(const Routes& routes, const routing::Request& request, const RouteMatch& chosen)
        : routes_{routes}, request_{request}, chosen_{chosen} {}

    bool meets_a_guard_as(std::string_view method) {
        const bool is_own_method = method == request_.head->method;
        routing::Request as_read = request_;
        std::optional<http::RequestHead> head;
        if (!is_own_method) {
            head = request_.head->deep_copy();
            head->method = method;
            as_read.head = &*head;
        }
        const auto meets_a_guard = [&](const routing::Reading& reading) {
            as_read.path = reading.path;
            return meets_a_guard_in(reading, as_read, is_own_method);
        };
        const bool may_differ =
            !is_own_method || routes_.guarded.have_capitals || has_capitals(request_.path);
        const routing::Path caseless{.segments = request_.path.segments, .ignores_case = true};
        return (may_differ && meets_a_guard({caseless})) || std::ranges::any_of(readings_, meets_a_guard);
    }

private:
    bool meets_a_guard_in(const routing::Reading& reading, const routing::Request& as_read,
                          bool is_own_method) const {
        if (reading.climbs) return true;
        if (reading.lacks_suffix && (chosen_.pattern->ends_in_a_name() || names_an_asset(request_.path) ||
                                     (chosen_.route->is_public && chosen_.pattern->ends_in_a_suffix())))
            return false;
        const auto rival = routes_.find_by_own_method(as_read);
        if (!rival) return rival.error() == Failure::app_refused;
        // One that was outranked for the path as sent, such as a guard on "/**", has had its say.
        const bool is_same_place =
            reading.lacks_suffix || rival->route->refuses_all() || chosen_.pattern->matches(reading.path);
        if (is_own_method && is_same_place && !reading.lacks_host && rival->pattern->matches(request_.path))
            return false;
        return rival->route->refuses_all() || rival->any_filter([&](const filters::Filter& guard) {
            return guard.is_guard() && guard.applies_to(as_read) && !chosen_.is_checked_by(&guard, request_);
        });
    }

    const Routes& routes_;
    const routing::Request& request_;
    const RouteMatch& chosen_;
    std::span<const routing::Reading> readings_ = lenient_readings(request_.path, *request_.arena);
};

}  // namespace

bool may_slip_past_a_guard(const Routes& routes, const routing::Request& request, const RouteMatch& chosen) {
    if (!routes.guarded.exist || !has_backend(*chosen.route) || chosen.is_for_preflighted_method)
        return false;
    LenientMatcher matcher{routes, request, chosen};
    const std::string_view own = request.head->method;
    if (matcher.meets_a_guard_as(own)) return true;
    if (!routes.guarded.have_methods) return false;

    // Frameworks put a method into capitals, and many take another from a header or the query.
    static const http::Key in_query{http::Key::Kind::query, "_method"};
    int overrides = 0;
    const auto meets_a_guard_as = [&](std::string_view method) {
        constexpr int max_overrides = 3;
        method = in_capitals(trim(take_until(method, ',')), *request.arena);
        return method != own && (++overrides > max_overrides || matcher.meets_a_guard_as(method));
    };
    const auto overrides_into_a_guard = [&](const http::Field& field) {
        return http::is_method_override(field.name) && meets_a_guard_as(field.value);
    };
    return meets_a_guard_as(own) || std::ranges::any_of(request.head->headers, overrides_into_a_guard) ||
           routing::any_value(in_query, request, std::ref(meets_a_guard_as));
}

bool is_hidden(const routing::Request& request, const RouteMatch& chosen) {
    if (!chosen.route->hidden) return false;
    const std::size_t prefix = chosen.pattern->prefix_length();
    const routing::Path below{request.path.after(prefix), request.path.segments.subspan(prefix), true};
    const auto hides = [&](const routing::Path& path) {
        return std::ranges::any_of(*chosen.route->hidden,
                                   [&](const routing::Pattern& each) { return each.matches(path); });
    };
    return hides(below) ||
           std::ranges::any_of(lenient_readings(below, *request.arena), [&](const routing::Reading& reading) {
               return reading.climbs || hides(reading.path);
           });
}

}  // namespace gatehouse::route
