#pragma once

#include "base/living.hpp"
#include "discovery/catalog.hpp"
#include "proxy/route.hpp"

namespace gatehouse::proxy {

// What routes may name.
struct RouteSurroundings {
    const routing::ListenerIds& listeners;
    discovery::Catalog& services;
    Living<resilience::Breaker>& breakers;
};

// Reads [routes], [breakers] and [defaults.routes].
Routes parse_routes(config::Section& root, config::Section defaults, RouteSurroundings surroundings);

}  // namespace gatehouse::proxy
