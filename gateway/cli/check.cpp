#include <fmt/core.h>

#include <boost/json/serialize.hpp>

#include "cli/commands.hpp"
#include "proxy/audit/idle_filters.hpp"
#include "proxy/audit/unguarded.hpp"
#include "server/control/reports.hpp"

namespace gatehouse::cli {
namespace {

// Nobody is asked whether a registry knows the services that are left to it.
void print_json(bool ok, const config::Diagnostics& diagnostics, const discovery::Plan& plan) {
    boost::json::array services;
    for (const auto& [name, service] : plan.services) {
        if (!service.registry.empty())
            services.emplace_back(boost::json::object{{"name", name}, {"registry", service.registry}});
    }
    fmt::print("{}\n", serialize(boost::json::object{{"ok", ok},
                                                     {"diagnostics", server::json_of(diagnostics)},
                                                     {"registry_services", services}}));
}

void print_summary(const std::string& path, const server::Configuration& configuration,
                   const server::Apps& apps, const discovery::Plan& plan) {
    for (const auto& [name, service] : plan.services) {
        if (!service.registry.empty())
            fmt::print("service {} is left to the registry {}\n", name, service.registry);
    }
    fmt::print("{} is ok: {}, {}, {}{}\n", path, counted(configuration.listeners.size(), "listener"),
               counted(apps.snapshot_with(configuration)->routes->count(), "route"),
               counted(plan.services.size(), "service"),
               apps.all().empty() ? "" : ", " + counted(apps.all().size(), "app"));
}

void audit(const config::Document& document, const server::Site& site, const filters::Filters& inherited,
           config::Diagnostics& diagnostics) {
    config::Section root{document.root().value(), "", diagnostics};
    proxy::warn_of_unguarded_routes(root, *site.routes);
    proxy::warn_of_idle_filters(root, *site.routes, inherited);
}

}  // namespace

ExitStatus check(const Options& options) {
    server::LivingState living;
    config::Diagnostics diagnostics;
    const auto configuration = server::load_configuration(options.config, living, diagnostics);
    const auto collect = [&](const config::Diagnostics& its_own) { diagnostics.add_all(its_own); };
    const server::Apps apps =
        configuration ? server::Apps{}.reloaded({}, *configuration, living, collect) : server::Apps{};
    if (configuration) audit(*configuration->document, configuration->site, {}, diagnostics);
    for (const auto& [name, app] : apps.all()) {
        if (app.serving)
            audit(*app.serving->document, app.serving->site, configuration->site.routes->default_filters,
                  diagnostics);
    }
    const discovery::Plan plan = configuration ? apps.plan_with(*configuration) : discovery::Plan{};
    const bool ok = !diagnostics.has_errors() && !(options.strict && !diagnostics.in_file_order().empty());

    if (options.json) {
        print_json(ok, diagnostics, plan);
    } else {
        fmt::print(stderr, "{}", diagnostics.full_text());
        if (configuration && ok) print_summary(options.config, *configuration, apps, plan);
    }
    return ok ? done : failed;
}

}  // namespace gatehouse::cli
