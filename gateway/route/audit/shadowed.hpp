#pragma once

#include "route/route.hpp"

namespace gatehouse::route {

// Warns of each route all of whose requests go to others. `routes` begin with those that were read from
// `root`.
void warn_of_shadowed_routes(config::Section& root, const Routes& routes);

}  // namespace gatehouse::route
