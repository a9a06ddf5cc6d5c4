#include "route/audit/request_search.hpp"

#include "base/sort_unique.hpp"

#include <algorithm>

namespace gatehouse::route {
namespace {

const std::vector<std::string>& hosts_of(const RouteMatch& match) {
    const std::vector<std::string>& own = match.route->matcher.hosts;
    return own.empty() && match.claim != nullptr ? match.claim->matcher.hosts : own;
}

// Empty stands for a host that no route names.
std::vector<std::string> hosts_to_try(const RouteMatch& winner, const RouteMatch& other) {
    std::vector<std::string> hosts = hosts_of(winner);
    if (winner.claim != nullptr) std::ranges::copy(winner.claim->matcher.hosts, std::back_inserter(hosts));
    if (const std::vector<std::string>& others = hosts_of(other); !others.empty()) {
        std::erase_if(hosts, [&](const std::string& host) {
            return std::ranges::none_of(others,
                                        [&](const std::string& each) { return routing::covers(each, host); });
        });
        std::ranges::copy(others, std::back_inserter(hosts));
    }
    sort_unique(hosts);
    return hosts.empty() ? std::vector<std::string>{""} : hosts;
}

}  // namespace

bool may_share_a_host(const RouteMatch& a, const RouteMatch& b) {
    return routing::may_share_a_host(hosts_of(a), hosts_of(b));
}

bool RequestSearch::wins_any(const RouteMatch& winner, const RouteMatch& other, const std::string& path,
                             const Test& test) {
    static const std::vector<std::string> any_method{"GET",    "POST",    "PUT",     "PATCH",
                                                     "DELETE", "OPTIONS", "PROPFIND"};
    if (other.route == nullptr) return wins_any(winner, winner, path, test);
    const routing::Matcher& own = winner.route->matcher;
    const routing::Matcher& also = other.route->matcher;
    routing::Matcher aim{.conditions = own.conditions};
    for (const routing::Condition& condition : also.conditions) {
        if (std::ranges::any_of(own.conditions, [&](const auto& each) { return each.excludes(condition); }))
            return false;
        if (&own != &also) aim.conditions.push_back(condition);
    }

    for (const AuditedListener& listener : listeners_) {
        aim.listeners = {listener.id};
        if (!also.is_satisfied_whenever(aim)) continue;
        for (const std::string& host : hosts_to_try(winner, other)) {
            std::vector<const Route*> contenders;
            add_contenders(contenders, routes_, host, path, aim);
            for (const std::string& method : !own.methods.empty()    ? own.methods
                                             : !also.methods.empty() ? also.methods
                                                                     : any_method) {
                const auto best = std::ranges::find_if(
                    contenders, [&](const Route* each) { return each->matcher.takes_method(method); });
                if (best != contenders.end() && *best == winner.route && also.takes_method(method) &&
                    (!test || test(ExampleRequest{path, method, host}, listener)))
                    return true;
            }
        }
    }
    return false;
}

void RequestSearch::add_contenders(std::vector<const Route*>& all, const Routes& routes,
                                   const std::string& host, const std::string& path,
                                   const routing::Matcher& aim) {
    constexpr std::size_t max_remembered = 10'000;
    if (candidates_.size() >= max_remembered && &routes == &routes_) candidates_.clear();
    const auto [known, is_new] = candidates_.try_emplace({&routes, host, path});
    if (is_new) known->second = routes.table.candidates(ExampleRequest{path, "GET", host}.get());
    for (const routing::Table::Match& match : known->second) {
        const Route& route = *routes.all[match.route];
        if (!route.matcher.is_satisfied_whenever(aim)) continue;
        const auto* const claim = route.target->claim();
        if (claim != nullptr && claim->routes != nullptr)
            return add_contenders(all, *claim->routes, host, path, aim);
        all.push_back(&route);
        if (route.matcher.methods.empty()) return;
    }
}

}  // namespace gatehouse::route
