#include "server/daemon.hpp"

#include <csignal>

#include "net/tcp/socket.hpp"
#include "route/automatic_routes.hpp"
#include "server/service_manager.hpp"
#include "setup/apps/app_reload.hpp"
#include "setup/apps/app_store.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::server {
namespace {

// Each client may need a backend connection too, and files and registries need a few.
std::size_t connections_that_descriptors_allow() {
    constexpr std::size_t reserve = 32;
    return (std::max(net::prepare_for_many_descriptors(), 2 * reserve) - reserve) / 2;
}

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
    auto prepared = prepare(diagnostics);
    if (!prepared || !(handover_.is_upgrade() ? can_take_over(*prepared, diagnostics)
                                              : open_control_socket(prepared->configuration, diagnostics))) {
        prepared.reset();  // Its files must be gone before the predecessor hears of this.
        handover_.report(diagnostics.full_text());
        return false;
    }
    const auto note_failure = [this](std::string json) {
        control_.post([this, json = std::move(json)] { admin_.note_failure(json); });
    };
    worker_pool_ = std::make_unique<WorkerPool>(prepared->configuration.gateway.workers,
                                                proxy::RecordSinks{logs_.access(), exporter_, note_failure},
                                                living_.plugins);
    supervisor_ = std::make_unique<plugin::Supervisor>(control_, living_.plugins, url_resolver_,
                                                       worker_pool_->plugin_contexts());
    for (std::size_t index = 0; index < worker_pool_->size(); ++index)
        living_.filters.workers.push_back(&worker_pool_->worker(index).loop());
    living_.filters.resolver = &url_resolver_;
    key_fetcher_ = std::make_unique<filters::KeyFetcher>(control_, living_.filters, handover_["key_sets"]);
    heartbeat_ = std::make_unique<WorkerHeartbeat>(control_, *worker_pool_);
    discovery_ = std::make_unique<discovery::Discovery>(control_, worker_pool_->broadcast(),
                                                        living_.server_sets, [this] { send_snapshot(); });
    restore_inherited_state();
    share_ticket_keys();
    commit(std::move(*prepared), diagnostics, {});
    return true;
}

std::optional<Daemon::Prepared> Daemon::prepare(config::Diagnostics& diagnostics) {
    auto configuration = setup::load_configuration(configuration_path_, living_, diagnostics);
    control_.update_clock();
    if (!configuration) return std::nullopt;

    const setup::GatewaySettings& gateway = configuration->gateway;
    const setup::GatewaySettings& running = configuration_.gateway;
    if (worker_pool_)
        setup::reject_what_needs_a_restart(*configuration, running.control_socket,
                                           apps_.deployed().empty() ? "" : running.state_dir, diagnostics);
    if (worker_pool_ && gateway.workers != running.workers) {
        diagnostics.error(gateway.workers_position,
                          fmt::format(R"(changing "workers" from {} to {} needs a restart or an upgrade)",
                                      running.workers, gateway.workers));
    }
    setup::AppReload apps = setup::reload_apps(
        *configuration, apps_, worker_pool_ ? apps_.deployed() : setup::read_stored_apps(gateway.state_dir),
        living_);
    control_.update_clock();
    if (!apps.assembly) {
        diagnostics.add_all(apps.diagnostics);
        return std::nullopt;
    }

    std::vector<Listener> open = listeners_;
    if (admin_socket_) open.push_back(*admin_socket_);
    auto files = std::make_unique<PendingFiles>();
    Listeners listeners = open_listeners(*configuration, open, handover_, *files, diagnostics);
    files->note_if_missing(configuration->snapshot.log.output);
    files->note_if_missing(configuration->snapshot.log.access);
    auto log_outputs = Logs::open(configuration->snapshot.log);
    if (!log_outputs) configuration->document->root().section("log").error(log_outputs.error().message);

    if (diagnostics.has_errors()) return std::nullopt;
    return Prepared{std::move(files),        std::move(*configuration), std::move(listeners),
                    std::move(*log_outputs), std::move(*apps.assembly), std::move(apps.diagnostics)};
}

void Daemon::commit(Prepared prepared, config::Diagnostics diagnostics, const Command& command) {
    configuration_ = std::move(prepared.configuration);
    pending_files_ = std::move(prepared.files);
    logs_.use(configuration_.snapshot.name, configuration_.snapshot.log, std::move(prepared.log_outputs));
    exporter_.configure(configuration_.snapshot.span_export, configuration_.snapshot.name);
    diagnostics.add_all(prepared.of_apps);
    log_diagnostics(diagnostics);
    use_listeners(std::move(prepared.listeners));
    const std::string refused_apps = report_refused_apps(prepared.assembly.apps);

    activate(std::move(prepared.assembly),
             [this, is_start = state_ == State::starting, refused_apps, diagnostics, command] {
                 const std::string message = fmt::format(
                     "{}: {}, {}", is_start ? "ready" : "configuration reloaded",
                     counted(served_->routes->count(), "route"), counted(worker_pool_->size(), "worker"));
                 discovery::BoundListeners bound;
                 for (const Listener& listener : listeners_)
                     bound.emplace(listener.name, net::local_address(*listener.socket));
                 discovery_->announce(bound);
                 if (is_start) finish_taking_over();
                 log::info("{}", message);
                 service_manager::tell_ready(message + refused_apps);
                 if (!is_start) reloads_.note(refused_apps.empty(), message + refused_apps);
                 command.answer(report_of(refused_apps.empty(), message + refused_apps, diagnostics));
             });
    if (!handover_.is_upgrade()) open_admin_listener();
}

void Daemon::use_listeners(Listeners opened) {
    for (const Listener& listener : opened.for_clients) {
        if (std::ranges::count(listeners_, listener.id(), &Listener::id) > 0) continue;
        log::info("listening on {} ({}, {})", net::local_address(*listener.socket).text(), listener.name,
                  listener.listener_config.tls ? "TLS" : "plain");
    }
    if (opened.admin && (!admin_socket_ || admin_socket_->socket != opened.admin->socket))
        log::info("the admin listener is at http://{}/", net::local_address(*opened.admin->socket).text());
    certificate_watches_.clear();
    listeners_ = std::move(opened.for_clients);
    admin_socket_ = std::move(opened.admin);
}

void Daemon::open_admin_listener() {
    if (const auto& settings = configuration_.admin) admin_.admit(settings->hosts, settings->access);
    admin_.listen_on(admin_socket_ ? admin_socket_->socket : nullptr);
}

void Daemon::activate(setup::Assembly assembly, std::function<void()> then) {
    if (state_ == State::serving) state_ = State::changing;
    after_switch_ = std::move(then);
    apps_ = std::move(assembly.apps);
    snapshot_ = std::move(assembly.snapshot);
    const setup::GatewaySettings& gateway = configuration_.gateway;
    url_resolver_.use_nameservers(gateway.nameservers);
    supervisor_->look_at_workers();
    key_fetcher_->look_at_rings();
    // New server lists reach the workers together with the routes that they belong to.
    worker_pool_->broadcast().hold();
    discovery_->apply(std::move(assembly.plan), {gateway.state_dir, gateway.nameservers},
                      [this] { switch_workers(); });
}

void Daemon::switch_workers() {
    if (state_ == State::draining) return;
    max_connections_ = std::min(snapshot_->limits.max_connections, connections_that_descriptors_allow());
    if (state_ == State::starting && max_connections_ < snapshot_->limits.max_connections) {
        log::info("max_connections is lowered to {} by the limit on open files", max_connections_);
    }
    // No earlier, since until now an upgrade could fail, and its predecessor watches the same certificates.
    if (const auto files = std::move(pending_files_)) files->commit();
    // The last worker to get this has shown that all have switched.
    const std::shared_ptr<void> last_one_reports = make_receipt([this] { on_switched(); });
    send_snapshot(last_one_reports);
    worker_pool_->broadcast().release();
    worker_pool_->listen_on(listeners_, max_connections_, [last_one_reports] {});
    watch_certificates();
}

// Each worker lets go of `receipt` once it has switched.
void Daemon::send_snapshot(const std::shared_ptr<void>& receipt) {
    served_ = route::with_automatic_routes(snapshot_, discovery_->automatic_server_sets(), living_.guards,
                                           worker_pool_->size());
    served_->routes->configure_bulkheads();
    overrides_.apply_to(*served_->routes);
    worker_pool_->broadcast().send(
        [this, &worker_pool = *worker_pool_, snapshot = served_, receipt](std::size_t index) {
            worker_pool.worker(index).use(snapshot, *living_.plugins.to_control_thread);
        });
}

void Daemon::watch_certificates() {
    certificate_watches_.clear();
    for (Listener& listener : listeners_) {
        if (!listener.listener_config.tls) continue;
        certificate_watches_.emplace_back(control_, listener.name, listener.listener_config.tls, [this] {
            worker_pool_->listen_on(listeners_, max_connections_, [] {});
        });
    }
}

// `then` is called on the control thread, once the last copy is gone.
std::shared_ptr<void> Daemon::make_receipt(std::function<void()> then) {
    return {nullptr, [this, then = std::move(then)](void*) mutable { control_.post(std::move(then)); }};
}

void Daemon::on_switched() {
    if (state_ == State::draining) return;
    state_ = State::changing;
    std::exchange(after_switch_, nullptr)();
    settle();
}

void Daemon::settle() {
    state_ = State::serving;
    current_change_ = {};
    while (state_ == State::serving && !waiting_changes_.empty()) {
        const auto [change, command] = std::move(waiting_changes_.front());
        waiting_changes_.pop_front();
        when_settled(change, command);
    }
}

void Daemon::when_settled(Change change, const Command& command) {
    constexpr std::size_t most_waiting = 100;
    if (state_ == State::serving) {
        (this->*change)(command);
        if (state_ == State::changing) current_change_ = command;
        return;
    }
    if (state_ == State::draining) return turn_away(command);
    if (waiting_changes_.size() >= most_waiting && !command.is_signal())
        return command.refuse("too many commands are waiting");
    waiting_changes_.emplace_back(change, command);
}

void Daemon::on_signal(int number) {
    // Stopping the unit sends this twice to a process that an upgrade has replaced, which drains already.
    if (number == SIGTERM && is_replaced_) return;
    if (number == SIGINT || number == SIGTERM) return stop({});
    if (number == SIGUSR1) {
        logs_.reopen();
        for (std::size_t index = 0; index < worker_pool_->size(); ++index)
            worker_pool_->worker(index).log_holdings();
        return;
    }
    if (const Change change = number == SIGHUP ? &Daemon::reload : &Daemon::upgrade; !is_signalled(change))
        when_settled(change, {});
}

bool Daemon::is_signalled(Change change) const {
    return std::ranges::any_of(
        waiting_changes_, [&](const auto& each) { return each.first == change && each.second.is_signal(); });
}

void Daemon::reload(const Command& command) {
    service_manager::tell_reloading();
    config::Diagnostics diagnostics;
    auto running_instances = living_.plugins.instances;
    if (auto prepared = prepare(diagnostics)) return commit(std::move(*prepared), diagnostics, command);
    // Loading has listed new instances of the plugins whose files changed, in the place of those that run.
    living_.plugins.instances = std::move(running_instances);

    const std::string message = "reload refused; the previous configuration keeps serving";
    const std::vector<config::Diagnostic> all = diagnostics.in_file_order();
    const std::string first_error =
        std::ranges::find(all, config::Severity::error, &config::Diagnostic::severity)->headline();
    log_diagnostics(diagnostics);
    log::error("{}", message);
    reloads_.note(false, "refused: " + first_error);
    service_manager::tell_ready("serving; the last reload was refused: " + first_error);
    command.refuse(message, diagnostics);
}

// A second signal does not wait.
void Daemon::stop(const Command& command) {
    if (is_replaced_ && !command.is_signal()) return turn_away(command);
    if (!command.is_signal()) stop_commands_.push_back(command);
    if (state_ == State::draining) {
        if (!command.is_signal()) return;
        drain_deadline_ = close_grace_deadline_ = control_.now();
        return close_listeners();
    }
    successor_.reset();
    service_manager::tell_stopping(configuration_.gateway.drain_timeout);
    control_socket_.stop_listening();
    turn_away(std::exchange(current_change_, {}));
    worker_pool_->broadcast().release();
    begin_draining();
}

void Daemon::begin_draining() {
    state_ = State::draining;
    drain_deadline_ = control_.now() + configuration_.gateway.drain_timeout;
    for (const auto& [change, command] : std::exchange(waiting_changes_, {})) turn_away(command);
    discovery_->withdraw([this] { close_listeners(); });
}

// After an upgrade, the same socket leads to the successor.
void Daemon::turn_away(const Command& command) const {
    boost::json::object report =
        report_of(false, is_replaced_ ? "this process has been replaced" : "gatehouse is stopping");
    if (is_replaced_) report["ask_again"] = true;
    command.answer(report);
}

void Daemon::close_listeners() {
    if (listeners_.empty()) return;
    certificate_watches_.clear();
    listeners_.clear();
    worker_pool_->listen_on({}, 0, [this] {
        control_.post([this] {
            log::info("draining {}", counted(worker_pool_->connection_count(), "connection"));
            if (after_closing_) after_closing_();
            stop_if_drained();
        });
    });
}

void Daemon::stop_if_drained() {
    const std::size_t open = worker_pool_->connection_count();
    const bool is_idle = open == 0 && living_.plugins.unfinished_endings == 0;
    if (!is_idle && control_.now() < drain_deadline_) return drain_timer_.start(10ms);
    close_grace_deadline_ = std::min(close_grace_deadline_, control_.now() + 2s);
    if ((!exporter_.is_idle() || admin_.is_still_answering()) && control_.now() < close_grace_deadline_)
        return drain_timer_.start(10ms);

    if (open > 0) log::warn("cutting {} that did not finish in time", counted(open, "connection"));
    log::info("stopped");
    boost::json::object report = report_of(
        true, open == 0 ? "stopped" : fmt::format("stopped, cutting {}", counted(open, "connection")));
    report["pid"] = ::getpid();
    if (predecessor_.is_running())
        report["message"] = text_of(report["message"]) + "; the process that it replaced still drains";
    for (const Command& command : stop_commands_) command.answer(report);
    admin_.listen_on(nullptr);
    control_.stop();
}

void Daemon::share_ticket_keys() {
    worker_pool_->broadcast().send([keys = ticket_keys_](std::size_t) { keys.use_on_this_thread(); });
    ticket_timer_.start(net::TicketKeys::rotation_period);
}

}  // namespace gatehouse::server
