#pragma once

#include "admin/exposition.hpp"
#include "route/snapshot.hpp"

namespace gatehouse::admin {

// The part of /metrics about routes, their breakers and their bulkheads. With many routes it is megabytes, so
// it is written piece by piece, as its reader takes it. Each family reads the meters anew.
class RouteMetrics {
public:
    // It keeps the routes.
    explicit RouteMetrics(const route::Snapshot& snapshot);

    // Returns whether there is more.
    bool write_some(Exposition& out);

private:
    std::shared_ptr<const route::Routes> table_;
    std::shared_ptr<telemetry::Meter> unrouted_;
    std::vector<const route::Route*> routes_;
    std::size_t family_ = 0;
    std::size_t route_ = 0;
};

}  // namespace gatehouse::admin
