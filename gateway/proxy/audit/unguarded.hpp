#pragma once

// The audit of a whole served table for ways round its guards.

#include <set>

#include "discovery/plan.hpp"
#include "proxy/route.hpp"

namespace gatehouse::proxy {

struct AuditedListener {
    std::string name;
    http::ListenerId id;
    bool requires_certificate;
};

struct WayRound {
    Choice open;
    bool has_other_guards;  // Then it may well be meant.
    std::string complaint;  // About the open route, with a request that gets round.
};

struct GuardReport {
    std::vector<WayRound> ways_round;  // One for a route, and at most 100 of either kind.
    std::set<const upstream::Lane*> guarded_lanes;
};

// `routes` has a claim for each app, and the automatic routes that are to be looked at. `listeners` are those
// whose requests are routed.
GuardReport audit_guards(const Routes& routes, const std::vector<AuditedListener>& listeners,
                         const discovery::Locations& locations);

}  // namespace gatehouse::proxy
