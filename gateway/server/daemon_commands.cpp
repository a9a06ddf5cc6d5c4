// What the daemon does for the commands on its control socket.

#include <fmt/core.h>

#include "admin/status.hpp"
#include "server/control/address.hpp"
#include "server/control/override_commands.hpp"
#include "server/daemon.hpp"
#include "setup/apps/app_store.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::server {

bool Daemon::open_control_socket(const setup::Configuration& configuration,
                                 config::Diagnostics& diagnostics) {
    const setup::GatewaySettings& gateway = configuration.gateway;
    const auto usual_place = prepare_default_socket_path(configuration_path_);
    const bool is_chosen = !gateway.control_socket.empty();
    auto problem = is_chosen ? control_socket_.listen_at(gateway.control_socket) : std::nullopt;
    const bool is_fatal = problem.has_value();
    if (!problem) {
        problem = !usual_place ? ControlSocket::Problem{usual_place.error()}
                  : is_chosen  ? control_socket_.link_from(*usual_place)
                               : control_socket_.listen_at(*usual_place);
    }
    if (!problem) return true;
    if (is_fatal || (problem->is_taken && !is_chosen)) {
        diagnostics.error(gateway.control_socket_position, problem->error.message);
        return false;
    }
    diagnostics.warning(gateway.control_socket_position,
                        problem->error.message +
                            (is_chosen ? "; commands need --socket" : R"(; commands need "control_socket")"));
    return true;
}

void Daemon::on_command(const Command& command) {
    static const std::map<std::string, Change, std::less<>> changes{
        {"reload", &Daemon::reload},           {"upgrade", &Daemon::upgrade},
        {"deploy", &Daemon::deploy},           {"undeploy", &Daemon::undeploy},
        {"drain", &Daemon::change_override},   {"undrain", &Daemon::change_override},
        {"breaker", &Daemon::change_override}, {"log-level", &Daemon::change_override}};
    const std::string name = command["command"];
    if (const auto change = changes.find(name); change != changes.end())
        return when_settled(change->second, command);
    if (name == "stop") return stop(command);
    const auto status =
        name == "status" ? admin::status_of(command["of"], *this, admin_.recent()) : std::nullopt;
    status ? command.answer(*status) : command.refuse("this gatehouse does not know that command");
}

void Daemon::change_override(const Command& command) {
    const boost::json::array before = overrides_.to_json();
    boost::json::object report =
        change_overrides(command, overrides_, *served_->routes, *discovery_, control_.now());
    if (report.contains("active") && predecessor_.is_running()) report["old_process_drains"] = true;
    if (overrides_.to_json() != before) {
        log::info("by command: {}", text_of(report["message"]));
        overrides_.apply_to(*served_->routes);
        discovery_->drain(overrides_.drained());
    }
    worker_pool_->broadcast().send(
        [receipt = make_receipt([command, report] { command.answer(report); })](std::size_t) {});
}

void Daemon::deploy(const Command& command) {
    setup::AppSource source{command["name"], command["path"], true, command["text"],
                            parse_digits<std::size_t>(command["instances"])};
    if (source.instances == 0U) source.instances.reset();
    config::Diagnostics diagnostics;
    auto running_instances = living_.plugins.instances;
    const auto refuse = [&](const std::string& why) {
        living_.plugins.instances = std::move(running_instances);
        log::warn("app {} is not deployed: {}", source.name, why);
        command.refuse(fmt::format("{} is not deployed: {}", source.name, why), diagnostics);
    };
    if (const auto name = setup::parse_app_name(source.name); !name)
        return refuse(name.error().message + "; choose one with --name");
    const auto earlier = apps_.all().find(source.name);
    const bool is_known = earlier != apps_.all().end();
    if (is_known && !earlier->second.source.is_deployed)
        return refuse("an app of that name comes from " + earlier->second.source.path);

    plugin::FileReader files;
    const auto [app, claim, remains] = setup::load_app(source, configuration_, living_, files, diagnostics);
    if (const auto obstacle = app ? apps_.obstacle_to(source.name, *app, configuration_) : std::nullopt)
        diagnostics.error(app->position, "[app] " + *obstacle);
    control_.update_clock();
    if (diagnostics.has_errors() || !claim) return refuse("it has mistakes");

    source.claim = claim;
    setup::Apps changed = apps_;
    changed.put({source, app, *claim});
    setup::Assembly assembly = setup::assemble(configuration_, std::move(changed));
    control_.update_clock();
    if (!assembly.report_findings(diagnostics)) return refuse("it has mistakes");
    if (const auto error = setup::store_app(configuration_.gateway.state_dir, source, files))
        return refuse(error->message);
    // The source now knows where its files are kept.
    assembly.apps.put({source, app, *claim});

    const std::string message = fmt::format("{} is {}: {}", source.name, is_known ? "replaced" : "deployed",
                                            counted(app->route_config.routes->count(), "route"));
    activate(std::move(assembly), [command, message, diagnostics] {
        log::info("app {}", message);
        command.confirm(message, diagnostics);
    });
}

void Daemon::undeploy(const Command& command) {
    const std::string name = command["name"];
    const auto refuse = [&](const std::string& why) { command.refuse(why); };
    const auto app = apps_.all().find(name);
    if (app == apps_.all().end())
        return refuse(fmt::format(R"(there is no app "{}"{})", name,
                                  config::suggestion(name, config::names_in(apps_.all()))));
    if (!app->second.source.is_deployed)
        return refuse(
            fmt::format("{} comes from {}; remove that file and reload", name, app->second.source.path));

    setup::Apps changed = apps_;
    changed.remove(name);
    setup::Assembly assembly = setup::assemble(configuration_, std::move(changed));
    control_.update_clock();
    if (config::Diagnostics diagnostics; !assembly.report_findings(diagnostics))
        return command.refuse(name + " is not removed, since the other routes would not do without it",
                              diagnostics);
    if (const auto error = setup::remove_stored_app(configuration_.gateway.state_dir, name))
        return refuse(error->message);

    activate(std::move(assembly), [command, name] {
        log::info("app {} is removed", name);
        command.confirm(name + " is removed");
    });
}

}  // namespace gatehouse::server
