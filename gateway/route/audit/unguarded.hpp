#pragma once

// The audit of a whole served table for ways round its guards.

#include "route/guards/guarded_paths.hpp"

#include <set>

namespace gatehouse::route {

struct Bypass {
    RouteMatch open;
    bool may_be_meant;      // It has other guards, or names another host to the server.
    std::string complaint;  // About the open route, with a request that gets round.
};

struct GuardReport {
    std::shared_ptr<const Routes> audited;  // Which the next points into.
    std::vector<Bypass> bypasses;           // One for a route, and at most 100 of either kind.
    std::shared_ptr<GuardedPaths> guarded_paths;
    std::set<const upstream::ServerSet*> closed_to_automatic_routes;  // They have a guard that those lack.
};

// `routes` has a claim for each app, and the automatic routes that are to be looked at. `listeners` are those
// whose requests are routed.
GuardReport audit_guards(const std::shared_ptr<const Routes>& routes,
                         const std::vector<AuditedListener>& listeners,
                         const discovery::Locations& locations);

}  // namespace gatehouse::route
