#pragma once

#include "discovery/catalog.hpp"
#include "filters/selection.hpp"
#include "route/route.hpp"

namespace gatehouse::route {

// What routes may name.
struct RouteParseContext {
    const routing::ListenerIds& listeners;
    discovery::Catalog& services;
    LivingLimiters& limiters;
    filters::SharedState& shared_state;
    std::size_t workers;
    filters::FilterFinder find_filter;
    filters::FilterFinder find_handler;
    std::string scope;  // What an app's names start with.
};

// Reads [routes], [auto_routes], [breakers], [bulkheads] and [defaults.routes].
Routes parse_routes(config::Section& root, config::Section defaults, RouteParseContext context);

}  // namespace gatehouse::route
