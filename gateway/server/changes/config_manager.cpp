#include "server/changes/config_manager.hpp"

#include "route/automatic_routes.hpp"
#include "server/control/override_commands.hpp"
#include "server/service_manager.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::server {
namespace {

void log_diagnostics(const config::Diagnostics& diagnostics) {
    for (const config::Diagnostic& each : diagnostics.in_file_order()) {
        if (each.severity == config::Severity::error) log::error("{}", each.headline());
        if (each.severity == config::Severity::warning) log::warn("{}", each.headline());
    }
}

// Returns what is to be said of them.
std::string report_refused_apps(const setup::Apps& apps) {
    std::string refused;
    for (const auto& [name, app] : apps.all()) {
        if (!app.is_refused) continue;
        log::error("app {} is refused; {}", name,
                   app.serving ? "its earlier version keeps serving" : "its requests get 503");
        refused += fmt::format("; app {} is refused", name);
    }
    return refused;
}

}  // namespace

ConfigManager::ConfigManager(const Parts& parts, const boost::json::value& overrides) : parts_{parts} {
    overrides_.restore(overrides);
    parts_.discovery.drain(overrides_.drained());
}

void ConfigManager::start(PreparedConfig prepared, const config::Diagnostics& warnings,
                          std::function<void()> on_serving) {
    commit(std::move(prepared), warnings, {}, std::move(on_serving));
}

void ConfigManager::reload(const std::string& path, const Handover& handover, const Command& command) {
    service_manager::notify_reloading();
    config::Diagnostics diagnostics;
    auto running_instances = parts_.living.plugins.instances;
    const RunningConfig running{configuration_.gateway, apps_, parts_.listeners.all()};
    auto prepared = prepare_config(path, &running, handover, parts_.living, diagnostics);
    parts_.loop.update_clock();
    if (prepared) {
        commit(std::move(*prepared), diagnostics, command, nullptr);
        return parts_.listeners.open_admin(configuration_.admin);
    }
    // Loading has listed new instances of the plugins whose files changed, in the place of those that run.
    parts_.living.plugins.instances = std::move(running_instances);

    const std::string message = "reload refused; the previous configuration keeps serving";
    const std::vector<config::Diagnostic> all = diagnostics.in_file_order();
    const std::string first_error =
        std::ranges::find(all, config::Severity::error, &config::Diagnostic::severity)->headline();
    log_diagnostics(diagnostics);
    log::error("{}", message);
    reloads_.note(false, "refused: " + first_error);
    service_manager::notify_ready("serving; the last reload was refused: " + first_error);
    command.refuse(message, diagnostics);
}

void ConfigManager::commit(PreparedConfig prepared, config::Diagnostics diagnostics, const Command& command,
                           std::function<void()> on_start) {
    configuration_ = std::move(prepared.configuration);
    pending_files_ = std::move(prepared.files);
    parts_.logs.use(configuration_.snapshot.name, configuration_.snapshot.log,
                    std::move(prepared.log_outputs));
    parts_.exporter.configure(configuration_.snapshot.span_export, configuration_.snapshot.name);
    diagnostics.add_all(prepared.of_apps);
    log_diagnostics(diagnostics);
    parts_.listeners.use(std::move(prepared.listeners));
    const std::string refused_apps = report_refused_apps(prepared.assembly.apps);

    activate(std::move(prepared.assembly),
             [this, on_start = std::move(on_start), refused_apps, diagnostics, command] {
                 const std::string message = fmt::format(
                     "{}: {}, {}", on_start ? "ready" : "configuration reloaded",
                     counted(served_->routes->count(), "route"), counted(parts_.workers.size(), "worker"));
                 parts_.discovery.announce(parts_.listeners.addresses());
                 on_start ? on_start() : reloads_.note(refused_apps.empty(), message + refused_apps);
                 log::info("{}", message);
                 service_manager::notify_ready(message + refused_apps);
                 command.answer(report_of(refused_apps.empty(), message + refused_apps, diagnostics));
             });
}

void ConfigManager::activate(setup::Assembly assembly, std::function<void()> then) {
    parts_.changes.hold();
    apps_ = std::move(assembly.apps);
    snapshot_ = std::move(assembly.snapshot);
    const setup::GatewaySettings& gateway = configuration_.gateway;
    parts_.resolver.use_nameservers(gateway.nameservers);
    parts_.supervisor.look_at_workers();
    for (const auto& [key, service] : parts_.background) service->on_configuration();
    // New server lists reach the workers together with the routes that they belong to.
    parts_.workers.broadcast().hold();
    parts_.discovery.apply(std::move(assembly.plan), {gateway.state_dir, gateway.nameservers},
                           [this, then = std::move(then)] { switch_workers(then); });
}

void ConfigManager::switch_workers(const std::function<void()>& then) {
    if (parts_.changes.is_closed()) return;
    // No earlier, since until now an upgrade could fail, and its predecessor watches the same certificates.
    if (const auto files = std::move(pending_files_)) files->commit();
    // The last worker to get this has shown that all have switched.
    const std::shared_ptr<void> last_one_reports = make_receipt([this, then] {
        if (parts_.changes.is_closed()) return;
        has_started_ = true;
        then();
        parts_.changes.finish();
    });
    send_snapshot(last_one_reports);
    parts_.workers.broadcast().release();
    parts_.listeners.accept(snapshot_->limits.max_connections, last_one_reports);
}

// Each worker lets go of `receipt` once it has switched.
void ConfigManager::send_snapshot(const std::shared_ptr<void>& receipt) {
    served_ = route::with_automatic_routes(snapshot_, parts_.discovery.automatic_server_sets(),
                                           parts_.living.guards, parts_.workers.size());
    served_->routes->configure_bulkheads();
    overrides_.apply_to(*served_->routes);
    parts_.workers.broadcast().send(
        [&workers = parts_.workers, &control = *parts_.living.plugins.to_control_thread, snapshot = served_,
         receipt](std::size_t index) { workers.worker(index).use(snapshot, control); });
}

// `then` is called on the control thread, once the last copy is gone.
std::shared_ptr<void> ConfigManager::make_receipt(std::function<void()> then) {
    return {nullptr,
            [&loop = parts_.loop, then = std::move(then)](void*) mutable { loop.post(std::move(then)); }};
}

void ConfigManager::change_override(const Command& command, bool old_process_drains) {
    const boost::json::array before = overrides_.to_json();
    boost::json::object report =
        change_overrides(command, overrides_, *served_->routes, parts_.discovery, parts_.loop.now());
    if (report.contains("active") && old_process_drains) report["old_process_drains"] = true;
    if (overrides_.to_json() != before) {
        log::info("by command: {}", text_of(report["message"]));
        overrides_.apply_to(*served_->routes);
        parts_.discovery.drain(overrides_.drained());
    }
    parts_.workers.broadcast().send(
        [receipt = make_receipt([command, report] { command.answer(report); })](std::size_t) {});
}

}  // namespace gatehouse::server
