#include "proxy/route.hpp"

namespace gatehouse::proxy {

bool can_stand_in(const Route& fallback, std::string_view method, Resending resending) {
    if (!fallback.matcher.takes_method(method)) return false;
    if (const auto* const respond = std::get_if<Respond>(&fallback.target)) {
        // A write that failed must not look like a success, unless the route asks for that method.
        return respond->status >= 300 || !fallback.matcher.methods.empty() || method == "GET" ||
               method == "HEAD";
    }
    // After a redirect it is the client that sends the request again.
    return !resending.is_forbidden &&
           (resending.has_whole_body || std::holds_alternative<Redirect>(fallback.target));
}

Result<Choice, Failure> Routes::find(const routing::Request& request) const {
    const auto method = request.head->preflighted_method();
    if (!method) return find_by_own_method(request);

    http::RequestHead coming = request.head->deep_copy();
    coming.method = *method;
    routing::Request as_coming = request;
    as_coming.head = &coming;
    auto choice = find_by_own_method(as_coming);
    const auto answers_it = [&](const Route* route) {
        return route != nullptr && std::ranges::any_of(route->filters, [&](const auto& filter) {
                   return filter->role == filters::Filter::Role::cors && filter->applies_to(request);
               });
    };
    if (!choice || (!answers_it(choice->route) && !answers_it(choice->claim)))
        return find_by_own_method(request);
    choice->is_for_preflighted_method = true;
    return choice;
}

Result<Choice, Failure> Routes::find_by_own_method(const routing::Request& request) const {
    const auto match = table.find(request);
    if (!match) return match.error();
    const Route& route = *all[match->route];
    const auto* const claim = std::get_if<Claim>(&route.target);
    if (claim == nullptr) return Choice{&route, match->pattern};
    auto choice = claim->routes->find_by_own_method(request);
    if (choice) choice->claim = &route;
    return choice;
}

std::string_view Routes::allowed_methods(const routing::Request& request) const {
    const auto match = table.find(request);
    const Claim* const claim = match ? std::get_if<Claim>(&all[match->route]->target) : nullptr;
    return (claim == nullptr ? table : claim->routes->table).allowed_methods(request);
}

std::size_t Routes::count() const {
    std::size_t sum = 0;
    for_each([&](const Route& /*route*/) { ++sum; });
    return sum;
}

void Routes::for_each(const std::function<void(const Route&)>& visit) const {
    for (const auto& route : all) {
        const auto* const claim = std::get_if<Claim>(&route->target);
        claim == nullptr ? visit(*route) : claim->routes->for_each(visit);
    }
}

void Route::for_each_meter(const std::function<void(telemetry::Meter&)>& visit) const {
    visit(*meter);
    const auto* const forward = std::get_if<Forward>(&target);
    if (forward == nullptr || !forward->is_split()) return;
    for (const Arm& arm : forward->arms) visit(*arm.meter);
}

void Route::for_each_breaker(const std::function<void(std::string_view, const BreakerGuard&)>& visit) const {
    const auto* const forward = std::get_if<Forward>(&target);
    if (forward == nullptr) return;
    if (forward->breaker) visit("", *forward->breaker);
    for (const Arm& arm : forward->arms) {
        if (arm.breaker) visit(arm.name, *arm.breaker);
    }
}

void Routes::build_table(const routing::Table::OnTwins& on_twins) {
    std::vector<const routing::Matcher*> matchers;
    matchers.reserve(all.size());
    for (const auto& route : all) matchers.push_back(&route->matcher);
    table = routing::Table{matchers, on_twins};
}

void Routes::configure_bulkheads() const {
    for_each([](const Route& route) {
        const auto* const forward = std::get_if<Forward>(&route.target);
        if (forward != nullptr && forward->bulkhead)
            forward->bulkhead->state->configure(forward->bulkhead->settings);
    });
}

}  // namespace gatehouse::proxy
