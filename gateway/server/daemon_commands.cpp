// What the daemon does for the commands on its control socket.

#include <fmt/core.h>

#include "discovery/json.hpp"
#include "server/apps/app_store.hpp"
#include "server/control/address.hpp"
#include "server/control/reports.hpp"
#include "server/daemon.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::server {

bool Daemon::open_control_socket(const Configuration& configuration, config::Diagnostics& diagnostics) {
    const GatewaySettings& gateway = configuration.gateway;
    const auto usual_place = prepare_default_socket_path(configuration_path_);
    const bool is_chosen = !gateway.control_socket.empty();
    auto trouble = is_chosen ? control_socket_.listen_at(gateway.control_socket) : std::nullopt;
    const bool is_fatal = trouble.has_value();
    if (!trouble) {
        trouble = !usual_place ? ControlSocket::Trouble{usual_place.error()}
                  : is_chosen  ? control_socket_.link_from(*usual_place)
                               : control_socket_.listen_at(*usual_place);
    }
    if (!trouble) return true;
    if (is_fatal || (trouble->is_taken && !is_chosen)) {
        diagnostics.error(gateway.control_socket_position, trouble->error.message);
        return false;
    }
    diagnostics.warning(gateway.control_socket_position,
                        trouble->error.message +
                            (is_chosen ? "; commands need --socket" : R"(; commands need "control_socket")"));
    return true;
}

void Daemon::on_command(std::string_view line, const ControlSocket::Reply& reply) {
    const auto parsed = discovery::parse_json(line);
    const auto text_at = [&](std::string_view key) {
        return parsed ? discovery::text_of(discovery::member(*parsed, key)) : "";
    };
    const std::string command = text_at("command");

    if (command == "status" && text_at("of") == "apps")
        return reply(serialize(status_of_apps(apps_, configuration_)));
    if (command == "undeploy")
        return when_settled([this, name = text_at("name"), reply] { undeploy(name, reply); });
    if (command != "deploy")
        return reply(serialize(report_of(false, "this gatehouse does not know that command")));

    AppSource source{text_at("name"), text_at("path"), true, text_at("text"),
                     parse_digits<std::size_t>(text_at("instances"))};
    if (source.instances == 0U) source.instances.reset();
    when_settled([this, source = std::move(source), reply] { deploy(source, reply); });
}

void Daemon::deploy(AppSource source, const ControlSocket::Reply& reply) {
    config::Diagnostics diagnostics;
    const auto refuse = [&](const std::string& why) {
        log::warn("app {} is not deployed: {}", source.name, why);
        reply(serialize(
            report_of(false, fmt::format("{} is not deployed: {}", source.name, why), diagnostics)));
    };
    if (const auto name = parse_app_name(source.name); !name)
        return refuse(name.error().message + "; choose one with --name");
    const auto earlier = apps_.all().find(source.name);
    const bool is_known = earlier != apps_.all().end();
    if (is_known && !earlier->second.source.is_deployed)
        return refuse("an app of that name comes from " + earlier->second.source.path);

    plugin::Files files;
    const auto app = load_app(source, configuration_, living_, files, diagnostics);
    control_.update_clock();
    Apps changed = apps_;
    if (!app || !changed.admit(source, app, configuration_, diagnostics)) return refuse("it has mistakes");
    if (const auto error = store_app(configuration_.gateway.state_dir, source, files))
        return refuse(error->message);
    apps_.admit(source, app, configuration_, diagnostics);

    const std::string message = fmt::format("{} is {}: {}", source.name, is_known ? "replaced" : "deployed",
                                            counted(app->site.routes->count(), "route"));
    activate([reply, message, report = serialize(report_of(true, message, diagnostics))] {
        log::info("app {}", message);
        reply(report);
    });
}

void Daemon::undeploy(const std::string& name, const ControlSocket::Reply& reply) {
    const auto refuse = [&](const std::string& why) { reply(serialize(report_of(false, why))); };
    const auto app = apps_.all().find(name);
    if (app == apps_.all().end())
        return refuse(fmt::format(R"(there is no app "{}"{})", name,
                                  config::suggestion(name, config::names_in(apps_.all()))));
    if (!app->second.source.is_deployed)
        return refuse(
            fmt::format("{} comes from {}; remove that file and reload", name, app->second.source.path));
    if (const auto error = remove_stored_app(configuration_.gateway.state_dir, name))
        return refuse(error->message);

    apps_.remove(name);
    activate([reply, name] {
        log::info("app {} is removed", name);
        reply(serialize(report_of(true, name + " is removed")));
    });
}

}  // namespace gatehouse::server
