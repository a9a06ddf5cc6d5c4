#pragma once

#include "admin/exposition.hpp"
#include "admin/overview.hpp"

namespace gatehouse::admin {

// The body of /metrics.
std::string metrics_of(DaemonView& subject, std::uint64_t admin_drops);

// Its part about routes, their breakers and their bulkheads.
void expose_routes(Exposition& out, const route::Snapshot& snapshot);

}  // namespace gatehouse::admin
