#pragma once

#include <map>

#include "route/audit/example_request.hpp"
#include "route/audit/guard.hpp"

namespace gatehouse::route {

// Finds the requests that a route wins in a whole served table.
class RequestSearch {
public:
    using Test = std::function<bool(const ExampleRequest&, const AuditedListener&)>;

    // Both outlive it.
    RequestSearch(const Routes& routes, const std::vector<AuditedListener>& listeners)
        : routes_{routes}, listeners_{listeners} {}

    // Whether `winner` wins a request for `path` that satisfies `test`, if there is one. Apart from its path,
    // the request is also for `other`, if that has a route.
    bool wins_any(const RouteMatch& winner, const RouteMatch& other, const std::string& path,
                  const Test& test = nullptr);

private:
    // The routes that would take the request for some method, the best first.
    void add_contenders(std::vector<const Route*>& all, const Routes& routes, const std::string& host,
                        const std::string& path, const routing::Matcher& aim);

    const Routes& routes_;
    const std::vector<AuditedListener>& listeners_;
    std::map<std::tuple<const Routes*, std::string, std::string>, std::vector<routing::Table::Match>>
        candidates_;
};

// Whether some request could be for both, by its host.
bool may_share_a_host(const RouteMatch& a, const RouteMatch& b);

}  // namespace gatehouse::route
