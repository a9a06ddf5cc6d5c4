#pragma once

#include "route/route.hpp"

namespace gatehouse::route {

// Warns of filters that cannot work where a route has them, and of variables that none of its filters sets.
// `routes` were read from `root`, and `inherited` run before their own.
void warn_of_idle_filters(config::Section& root, const Routes& routes, const filters::Filters& inherited);

}  // namespace gatehouse::route
