#pragma once

// Backends that read a request more loosely than routes do must not be a way round a guard.

#include "route/route.hpp"

namespace gatehouse::route {

// Whether a backend may take the request for one that would have met a guard which `chosen` lacks.
bool may_slip_past_a_guard(const Routes& routes, const routing::Request& request, const RouteMatch& chosen);

// Whether a backend may take its path for one that the route hides.
bool is_hidden(const routing::Request& request, const RouteMatch& chosen);

}  // namespace gatehouse::route
