#include "server/daemon.hpp"

#include <csignal>

#include "admin/status.hpp"
#include "server/changes/deployment.hpp"
#include "server/control/address.hpp"
#include "server/service_manager.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::server {

Daemon::Daemon(std::string configuration_path, Handover handover)
    : configuration_path_{std::move(configuration_path)}, handover_{std::move(handover)} {
    telemetry::name_this_thread("control");
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    control_.on_signals({SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2},
                        [this](int number) { on_signal(number); });
}

// The loop has stopped, so what it would have freed is freed where it is let go of, while the logs are open.
Daemon::~Daemon() {
    living_.plugins.to_control_thread->deliver_to(nullptr);
}

bool Daemon::start(config::Diagnostics& diagnostics) {
    auto prepared = prepare_config(configuration_path_, nullptr, handover_, living_, diagnostics);
    control_.update_clock();
    if (!prepared ||
        !(handover_.is_upgrade() ? can_take_over(handover_, *prepared, diagnostics)
                                 : open_control_socket(prepared->configuration.gateway, diagnostics))) {
        prepared.reset();  // Its files must be gone before the predecessor hears of this.
        handover_.report(diagnostics.full_text());
        return false;
    }
    make_parts(prepared->configuration.gateway.workers);
    config_->start(std::move(*prepared), diagnostics, [this] { hot_restart_->finish_taking_over(); });
    if (!handover_.is_upgrade()) listeners_->open_admin(config_->configuration().admin);
    return true;
}

bool Daemon::open_control_socket(const setup::GatewaySettings& gateway, config::Diagnostics& diagnostics) {
    const auto default_path = prepare_default_socket_path(configuration_path_);
    const bool is_configured = !gateway.control_socket.empty();
    auto problem = is_configured ? control_socket_.listen_at(gateway.control_socket) : std::nullopt;
    const bool is_fatal = problem.has_value();
    if (!problem) {
        problem = !default_path   ? ControlSocket::ListenError{default_path.error()}
                  : is_configured ? control_socket_.link_from(*default_path)
                                  : control_socket_.listen_at(*default_path);
    }
    if (!problem) return true;
    if (is_fatal || (problem->is_in_use && !is_configured)) {
        diagnostics.error(gateway.control_socket_position, problem->error.message);
        return false;
    }
    diagnostics.warning(gateway.control_socket_position,
                        problem->error.message + (is_configured ? "; commands need --socket"
                                                                : R"(; commands need "control_socket")"));
    return true;
}

void Daemon::make_parts(std::size_t worker_count) {
    const auto note_failure = [this](std::string json) {
        control_.post([this, json = std::move(json)] { admin_.note_failure(json); });
    };
    workers_ = std::make_unique<WorkerPool>(
        worker_count, proxy::RecordSinks{logs_.access(), exporter_, note_failure}, living_.plugins);
    supervisor_ = std::make_unique<plugin::Supervisor>(control_, living_.plugins, url_resolver_,
                                                       workers_->plugin_contexts());
    for (std::size_t index = 0; index < worker_count; ++index)
        living_.filters.workers.push_back(&workers_->worker(index).loop());
    living_.filters.resolver = &url_resolver_;
    background_ = filters::start_background_services(control_, living_.filters);
    heartbeat_ = std::make_unique<WorkerHeartbeat>(control_, *workers_);
    discovery_ = std::make_unique<discovery::Discovery>(control_, workers_->broadcast(), living_.server_sets,
                                                        [this] { config_->on_automatic_routes_changed(); });
    listeners_ =
        std::make_unique<ListenerManager>(control_, *workers_, admin_, text_of(handover_["ticket_keys"]));
    config_ = std::make_unique<ConfigManager>(
        ConfigManager::Parts{control_, living_, changes_, logs_, url_resolver_, exporter_, *supervisor_,
                             background_, *workers_, *discovery_, *listeners_},
        handover_["overrides"]);
    hot_restart_ = std::make_unique<HotRestart>(
        HotRestart::Parts{control_, handover_, changes_, logs_, *config_, background_, *discovery_,
                          *listeners_, admin_, control_socket_},
        [this](std::function<void()> on_closed) { drain(std::move(on_closed)); });
}

void Daemon::on_signal(int number) {
    // Stopping the unit sends this twice to a process that an upgrade has replaced, which drains already.
    if (number == SIGTERM && hot_restart_->is_replaced()) return;
    if (number != SIGUSR1)
        return on_command(number == SIGHUP ? "reload" : number == SIGUSR2 ? "upgrade" : "stop", {});
    logs_.reopen();
    for (std::size_t index = 0; index < workers_->size(); ++index) workers_->worker(index).log_usage();
}

void Daemon::on_command(const std::string& name, const Command& command) {
    if (auto change = change_for(name)) return changes_.submit(name, std::move(change), command);
    if (name == "stop") return stop(command);
    const auto status =
        name == "status" ? admin::status_of(command["of"], *this, admin_.recent()) : std::nullopt;
    status ? command.answer(*status) : command.refuse("this gatehouse does not know that command");
}

// Null for a command that changes nothing.
ChangeQueue::Change Daemon::change_for(std::string_view name) {
    if (name == "reload")
        return [this](const Command& command) { config_->reload(configuration_path_, handover_, command); };
    if (name == "upgrade")
        return [this](const Command& command) { hot_restart_->upgrade(configuration_path_, command); };
    if (name == "deploy")
        return [this](const Command& command) { deploy(command, *config_, living_, control_); };
    if (name == "undeploy") return [this](const Command& command) { undeploy(command, *config_, control_); };
    if (name == "drain" || name == "undrain" || name == "breaker" || name == "log-level")
        return [this](const Command& command) {
            config_->change_override(command, hot_restart_->has_predecessor());
        };
    return nullptr;
}

// After an upgrade, the same socket leads to the successor.
void Daemon::reject(const Command& command) const {
    const bool is_replaced = hot_restart_->is_replaced();
    boost::json::object report =
        report_of(false, is_replaced ? "this process has been replaced" : "gatehouse is stopping");
    if (is_replaced) report["ask_again"] = true;
    command.answer(report);
}

// A second signal does not wait.
void Daemon::stop(const Command& command) {
    if (hot_restart_->is_replaced() && !command.is_signal()) return reject(command);
    if (!command.is_signal()) stop_commands_.push_back(command);
    if (drainer_) {
        if (command.is_signal()) drainer_->cut_short();
        return;
    }
    hot_restart_->cancel();
    service_manager::notify_stopping(config_->configuration().gateway.drain_timeout);
    control_socket_.stop_listening();
    changes_.close();
    workers_->broadcast().release();
    drain(nullptr);
}

void Daemon::drain(std::function<void()> on_closed) {
    drainer_.emplace(
        Drainer::Parts{control_, *discovery_, *listeners_, *workers_, living_.plugins, exporter_, admin_},
        config_->configuration().gateway.drain_timeout, std::move(on_closed),
        [this](std::size_t cut) { on_drained(cut); });
}

void Daemon::on_drained(std::size_t cut) {
    if (cut > 0) log::warn("cutting {} that did not finish in time", counted(cut, "connection"));
    log::info("stopped");
    boost::json::object report = report_of(
        true, cut == 0 ? "stopped" : fmt::format("stopped, cutting {}", counted(cut, "connection")));
    report["pid"] = ::getpid();
    if (hot_restart_->has_predecessor())
        report["message"] = text_of(report["message"]) + "; the process that it replaced still drains";
    for (const Command& command : stop_commands_) command.answer(report);
    admin_.listen_on(nullptr);
    control_.stop();
}

admin::Overview Daemon::overview() {
    using enum admin::Overview::State;
    // After an upgrade, the gateway as a whole goes on serving.
    const bool is_stopping = drainer_ && !hot_restart_->is_replaced();
    admin::Overview overview{.state = is_stopping              ? draining
                                      : config_->has_started() ? serving
                                                               : starting,
                             .configuration = configuration_path_,
                             .started = started_,
                             .now = control_.now(),
                             .snapshot = config_->snapshot(),
                             .discovery = *discovery_,
                             .filter_stats = living_.filters.filter_stats,
                             .reloads = config_->reloads(),
                             .connections = workers_->connection_count(),
                             .worker_lags = heartbeat_->lags(),
                             .dropped_access_records = logs_.access().dropped_lines(),
                             .dropped_events = logs_.events().dropped_lines(),
                             .exported_spans = exporter_.exported(),
                             .dropped_spans = exporter_.dropped()};
    listeners_->add_certificates_to(overview);
    // A pool whose settings have changed finishes its work beside the new one.
    living_.plugins.thread_pools.for_each(
        [&](const net::ThreadPool& pool) { overview.thread_pools[pool.name()] += pool.load(); });
    return overview;
}

}  // namespace gatehouse::server
