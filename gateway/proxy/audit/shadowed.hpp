#pragma once

#include "proxy/route.hpp"

namespace gatehouse::proxy {

// Warns of each route all of whose requests go to others. `routes` begin with those that were read from
// `root`.
void warn_of_shadowed_routes(config::Section& root, const Routes& routes);

}  // namespace gatehouse::proxy
