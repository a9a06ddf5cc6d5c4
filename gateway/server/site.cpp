#include "server/site.hpp"

namespace gatehouse::server {

Site parse_site(config::Section& root, const Premises& premises, LivingState& living, plugin::Files& files,
                const Tenancy& tenancy) {
    plugin::Plugins plugins{root,
                            {living.plugins, files, premises.workers, tenancy.scope, tenancy.instances}};
    config::Section defaults = root.section("defaults");
    discovery::Catalog catalog{root,
                               defaults.section("services"),
                               {premises.identity, living.lanes, plugins,
                                tenancy.main == nullptr ? nullptr : &tenancy.main->plan, tenancy.scope}};
    static const filters::Catalog::ByName none;
    filters::Catalog filters{root,
                             {.host = living.filters,
                              .services = catalog,
                              .gateway_name = premises.identity.name,
                              .workers = premises.workers,
                              .scope = tenancy.scope,
                              .plugin_names = plugins.names(),
                              .find_plugin = std::bind_front(&plugin::Plugins::filter, &plugins),
                              .of_main_file = tenancy.main == nullptr ? none : tenancy.main->filters}};
    auto routes = proxy::parse_routes(root, defaults.section("routes"),
                                      {.listeners = premises.listeners,
                                       .services = catalog,
                                       .guards = living.guards,
                                       .filter_host = living.filters,
                                       .workers = premises.workers,
                                       .find_filter = std::bind_front(&filters::Catalog::find, &filters),
                                       .find_handler = std::bind_front(&plugin::Plugins::handler, &plugins),
                                       .scope = tenancy.scope});
    defaults.reject_unknown_keys();

    Site site{std::make_shared<proxy::Routes>(std::move(routes)),
              catalog.take_plan(),
              plugins.all(),
              filters.used(),
              plugins.used(),
              filters.borrowed(),
              filters.own()};
    site.filters.merge(plugins.all_filters());
    plugins.introduce_services(site.plan);
    return site;
}

}  // namespace gatehouse::server
