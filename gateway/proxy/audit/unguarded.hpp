#pragma once

#include "proxy/route.hpp"

namespace gatehouse::proxy {

// Warns of each route that reaches what another route guards, and lacks that guard. `routes` were read from
// `root`. It compares pairs of routes, so it is for `check` and not for a reload.
void warn_of_unguarded_routes(config::Section& root, const Routes& routes);

}  // namespace gatehouse::proxy
