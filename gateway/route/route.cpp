#include "route/route.hpp"

namespace gatehouse::route {
namespace {

const Routes* app_routes_of(const Route& route) {
    const auto* const claim = route.target->claim();
    return claim == nullptr ? nullptr : claim->routes;
}

bool is_refused_app(const Route& route) {
    return route.target->claim() != nullptr && app_routes_of(route) == nullptr;
}

void note_if_guarded(Routes::Guarded& guarded, const Route& route, bool is_behind_a_guard) {
    is_behind_a_guard = is_behind_a_guard || std::ranges::any_of(route.filters, &filters::Filter::is_guard);
    if (const Routes* const app = app_routes_of(route)) {
        for (const auto& inner : app->all) note_if_guarded(guarded, *inner, is_behind_a_guard);
        return;
    }
    if (!is_behind_a_guard && !route.refuses_all() && !is_refused_app(route)) return;
    guarded.exist = true;
    guarded.have_methods = guarded.have_methods || !route.matcher.methods.empty();
    guarded.have_capitals =
        guarded.have_capitals || std::ranges::any_of(route.matcher.patterns, &routing::Pattern::has_capitals);
}

}  // namespace

boost::container::small_vector<const filters::Filter*, 8> RouteMatch::ordered_filters() const {
    boost::container::small_vector<const filters::Filter*, 8> all;
    std::ignore = any_filter([&](const filters::Filter& filter) {
        if (std::ranges::count(all, &filter) == 0)
            all.insert(std::ranges::upper_bound(all, filter.rank(), {}, &filters::Filter::rank), &filter);
        return false;
    });
    return all;
}

Result<RouteMatch, Failure> Routes::find(const routing::Request& request) const {
    const auto method = request.head->preflighted_method();
    if (!method) return find_by_own_method(request);

    http::RequestHead coming = request.head->deep_copy();
    coming.method = *method;
    routing::Request as_coming = request;
    as_coming.head = &coming;
    auto found = find_by_own_method(as_coming);
    const auto answers_it = [&](const filters::Filter& filter) {
        return filter.role == filters::Filter::Role::cors && filter.applies_to(request);
    };
    if (!found || !found->any_filter(answers_it)) return find_by_own_method(request);
    found->is_for_preflighted_method = true;
    return found;
}

Result<routing::Table::Match, Failure> Routes::match(const routing::Request& request) const {
    const auto best = table.find(request);
    if (!best || !is_refused_app(*all[best->route])) return best;
    for (const routing::Table::Match& other : table.candidates(request)) {
        if (app_routes_of(*all[other.route]) != nullptr) return other;
    }
    return Failure::app_refused;
}

Result<RouteMatch, Failure> Routes::find_by_own_method(const routing::Request& request) const {
    const auto best = match(request);
    if (!best) return best.error();
    const Route& route = *all[best->route];
    const Routes* const app = app_routes_of(route);
    if (app == nullptr) return RouteMatch{&route, best->pattern};
    auto found = app->find_by_own_method(request);
    if (found) found->claim = &route;
    return found;
}

std::string_view Routes::allowed_methods(const routing::Request& request) const {
    const auto best = match(request);
    const Routes* const app = best ? app_routes_of(*all[best->route]) : nullptr;
    // A route that lists no methods takes all but TRACE.
    if (find_by_own_method(request)) return "DELETE, GET, HEAD, OPTIONS, PATCH, POST, PUT";
    return (app == nullptr ? table : app->table).allowed_methods(request);
}

void Routes::for_each(const std::function<void(const Route&)>& visit, std::size_t first,
                      std::size_t most) const {
    for (const auto& route : std::span{all}.subspan(first, std::min(most, all.size() - first))) {
        if (const Routes* const app = app_routes_of(*route)) app->for_each(visit);
        if (route->target->claim() == nullptr) visit(*route);
    }
}

void Route::for_each_meter(const std::function<void(telemetry::Meter&)>& visit) const {
    visit(*meter);
    const auto* const forward = target->forward();
    if (forward == nullptr || !forward->is_split()) return;
    for (const Arm& arm : forward->arms) visit(*arm.meter);
}

void Route::for_each_breaker(const std::function<void(std::string_view, const RouteBreaker&)>& visit) const {
    const auto* const forward = target->forward();
    if (forward == nullptr) return;
    if (forward->breaker) visit("", *forward->breaker);
    for (const Arm& arm : forward->arms) {
        if (arm.breaker) visit(arm.name, *arm.breaker);
    }
}

void Routes::build_table(const routing::Table::OnTwins& on_twins) {
    for_each([this](const Route& route) {
        ++route_count;
        const auto* const forward = route.target->forward();
        if (forward != nullptr && forward->bulkhead) with_bulkheads.push_back(&route);
    });
    std::vector<const routing::Matcher*> matchers;
    matchers.reserve(all.size());
    for (const auto& route : all) matchers.push_back(&route->matcher);
    table = routing::Table{matchers, on_twins};
    for (const auto& route : all) note_if_guarded(guarded, *route, false);
}

void Routes::configure_bulkheads() const {
    for (const Route* const route : with_bulkheads) {
        const auto& bulkhead = route->target->forward()->bulkhead;
        bulkhead->state->configure(bulkhead->settings);
    }
}

}  // namespace gatehouse::route
