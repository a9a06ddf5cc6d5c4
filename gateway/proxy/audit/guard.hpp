#pragma once

#include "proxy/audit/unguarded.hpp"

namespace gatehouse::proxy {

// What keeps some callers out: an access filter or plugin, a client certificate, a condition that no client
// can meet at will, or a route that answers 4xx.
struct AccessGuard {
    std::string identity;
    std::string description;  // the filter "login"
    const filters::Filter* filter = nullptr;
    Choice refusal;  // If it is such a route.

    static AccessGuard of_refusal(const Choice& route);
    static AccessGuard of_certificate() { return {"certificate", "the client certificate"}; }
};

using AccessGuards = std::vector<AccessGuard>;

// Those that a request passes on its way from the route that it has matched to the one that is `serving`.
AccessGuards guards_of(const Choice& matched, const Route& serving,
                       const std::vector<AuditedListener>& listeners);

// Whether `refusal` is only there for what routes such as `inner` leave over, and not to keep requests from
// it.
bool is_catch_all_for(const Choice& refusal, const Choice& inner, const routing::Pattern& inner_paths);

}  // namespace gatehouse::proxy
