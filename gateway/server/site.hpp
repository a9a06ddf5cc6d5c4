#pragma once

#include "filters/catalog.hpp"
#include "plugin/plugins.hpp"
#include "proxy/routes_parser.hpp"
#include "server/listener_settings.hpp"

namespace gatehouse::server {

// What one configuration hands on to the next, by name.
struct LivingState {
    plugin::Host plugins;
    filters::Host filters{*plugins.to_control_thread};
    Living<upstream::Lane> lanes;
    proxy::LivingGuards guards;
    Living<proxy::AppLoad> app_loads;
    ListenerIdBook listener_ids;
};

// What the main file and an app both have: routes, and the services and plugins behind them.
struct Site {
    std::shared_ptr<const proxy::Routes> routes;
    discovery::Plan plan;
    std::vector<std::shared_ptr<const plugin::Plugin>> plugins;
    // Those that the file refers to.
    std::set<std::string> used_filters;
    std::set<std::string> used_plugins;
    std::set<std::string> borrowed_filters;  // From the main file.
    filters::Catalog::ByName filters;        // Its own, with its plugins.
};

// What a site needs to know of the gateway.
struct Premises {
    discovery::Identity identity;
    routing::ListenerIds listeners;
    std::size_t workers = 1;
};

// What sets an app apart. By default it is the main file.
struct Tenancy {
    std::string scope;
    const Site* main = nullptr;
    std::optional<std::size_t> instances;
};

// Of no use after an error.
Site parse_site(config::Section& root, const Premises& premises, LivingState& living, plugin::Files& files,
                const Tenancy& tenancy = {});

}  // namespace gatehouse::server
