#include "server/changes/deployment.hpp"

#include <fmt/core.h>

#include "setup/apps/app_store.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::server {

void deploy(const Command& command, ConfigManager& running, setup::LivingState& living, net::Loop& loop) {
    const setup::Configuration& main = running.configuration();
    const setup::Apps& apps = running.apps();
    setup::AppSource source{command["name"], command["path"], true, command["text"],
                            parse_digits<std::size_t>(command["instances"])};
    if (source.instances == 0U) source.instances.reset();
    config::Diagnostics diagnostics;
    auto running_instances = living.plugins.instances;
    const auto refuse = [&](const std::string& why) {
        living.plugins.instances = std::move(running_instances);
        log::warn("app {} is not deployed: {}", source.name, why);
        command.refuse(fmt::format("{} is not deployed: {}", source.name, why), diagnostics);
    };
    if (const auto name = setup::parse_app_name(source.name); !name)
        return refuse(name.error().message + "; choose one with --name");
    const auto earlier = apps.all().find(source.name);
    const bool is_known = earlier != apps.all().end();
    if (is_known && !earlier->second.source.is_deployed)
        return refuse("an app of that name comes from " + earlier->second.source.path);

    plugin::FileReader files;
    const auto [app, claim, remains] = setup::load_app(source, main, living, files, diagnostics);
    if (const auto obstacle = app ? apps.obstacle_to(source.name, *app, main) : std::nullopt)
        diagnostics.error(app->position, "[app] " + *obstacle);
    loop.update_clock();
    if (diagnostics.has_errors() || !claim) return refuse("it has mistakes");

    source.claim = claim;
    setup::Apps changed = apps;
    changed.put({source, app, *claim});
    setup::Assembly assembly = setup::assemble(main, std::move(changed));
    loop.update_clock();
    if (!assembly.report_findings(diagnostics)) return refuse("it has mistakes");
    if (const auto error = setup::store_app(main.gateway.state_dir, source, files))
        return refuse(error->message);
    // The source now knows where its files are kept.
    assembly.apps.put({source, app, *claim});

    const std::string message = fmt::format("{} is {}: {}", source.name, is_known ? "replaced" : "deployed",
                                            counted(app->route_config.routes->count(), "route"));
    running.activate(std::move(assembly), [command, message, diagnostics] {
        log::info("app {}", message);
        command.confirm(message, diagnostics);
    });
}

void undeploy(const Command& command, ConfigManager& running, net::Loop& loop) {
    const setup::Configuration& main = running.configuration();
    const setup::Apps& apps = running.apps();
    const std::string name = command["name"];
    const auto refuse = [&](const std::string& why) { command.refuse(why); };
    const auto app = apps.all().find(name);
    if (app == apps.all().end())
        return refuse(fmt::format(R"(there is no app "{}"{})", name,
                                  config::suggestion(name, config::names_in(apps.all()))));
    if (!app->second.source.is_deployed)
        return refuse(
            fmt::format("{} comes from {}; remove that file and reload", name, app->second.source.path));

    setup::Apps changed = apps;
    changed.remove(name);
    setup::Assembly assembly = setup::assemble(main, std::move(changed));
    loop.update_clock();
    if (config::Diagnostics diagnostics; !assembly.report_findings(diagnostics))
        return command.refuse(name + " is not removed, since the other routes would not do without it",
                              diagnostics);
    if (const auto error = setup::remove_stored_app(main.gateway.state_dir, name))
        return refuse(error->message);

    running.activate(std::move(assembly), [command, name] {
        log::info("app {} is removed", name);
        command.confirm(name + " is removed");
    });
}

}  // namespace gatehouse::server
