#include "server/daemon.hpp"

#include <sys/resource.h>

#include <csignal>

#include "net/socket.hpp"
#include "proxy/automatic_routes.hpp"
#include "server/apps/app_store.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::server {
namespace {

// Each client may need a backend connection too, and files and registries need a few.
std::size_t connections_that_descriptors_allow() {
    constexpr rlim_t reserve = 32;
    rlimit descriptors{};
    ::getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &descriptors);
    return (std::max(descriptors.rlim_max, 2 * reserve) - reserve) / 2;
}

void log_diagnostics(const config::Diagnostics& diagnostics) {
    for (const config::Diagnostic& each : diagnostics.in_file_order()) {
        if (each.severity == config::Severity::error) log::error("{}", each.headline());
        if (each.severity == config::Severity::warning) log::warn("{}", each.headline());
    }
}

}  // namespace

Daemon::Daemon(std::string configuration_path) : configuration_path_{std::move(configuration_path)} {
    telemetry::name_this_thread("control");
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    control_.on_signals({SIGHUP, SIGINT, SIGTERM, SIGUSR1}, [this](int number) { on_signal(number); });
}

// The loop has stopped, so what it would have freed is freed where it is let go of, while the logs are open.
Daemon::~Daemon() {
    living_.plugins.to_control_thread->deliver_to(nullptr);
}

bool Daemon::start(config::Diagnostics& diagnostics) {
    auto prepared = prepare(diagnostics);
    if (!prepared || !open_control_socket(prepared->configuration, diagnostics)) return false;
    crew_ = std::make_unique<Crew>(prepared->configuration.gateway.workers, logs_.access(), living_.plugins);
    supervisor_ = std::make_unique<plugin::Supervisor>(control_, living_.plugins, crew_->stations());
    discovery_ = std::make_unique<discovery::Discovery>(control_, crew_->broadcast(), living_.lanes,
                                                        [this] { send_snapshot(); });
    rotate_ticket_keys();
    commit(std::move(*prepared), diagnostics);
    return true;
}

std::optional<Daemon::Prepared> Daemon::prepare(config::Diagnostics& diagnostics) {
    auto configuration = load_configuration(configuration_path_, living_, diagnostics);
    control_.update_clock();
    if (!configuration) return std::nullopt;

    const GatewaySettings& gateway = configuration->gateway;
    const GatewaySettings& running = configuration_.gateway;
    if (crew_ && gateway.control_socket != running.control_socket)
        diagnostics.error(gateway.control_socket_position, R"(changing "control_socket" needs a restart)");
    if (crew_ && gateway.state_dir != running.state_dir && !apps_.deployed().empty())
        configuration->document->root().section("gateway").error(
            R"(needs a restart to change "state_dir", which holds deployed apps)");
    if (crew_ && gateway.workers != running.workers) {
        diagnostics.error(gateway.workers_position,
                          fmt::format(R"(changing "workers" from {} to {} needs a restart)", running.workers,
                                      gateway.workers));
    }
    std::vector<Listener> listeners = open_listeners(*configuration, listeners_, diagnostics);
    auto log_outputs = Logs::open(configuration->snapshot.log);
    if (!log_outputs) configuration->document->root().section("log").error(log_outputs.error().message);

    if (diagnostics.has_errors()) return std::nullopt;
    return Prepared{std::move(*configuration), std::move(listeners), std::move(*log_outputs)};
}

void Daemon::commit(Prepared prepared, const config::Diagnostics& warnings) {
    configuration_ = std::move(prepared.configuration);
    logs_.use(configuration_.snapshot.name, configuration_.snapshot.log, std::move(prepared.log_outputs));
    log_diagnostics(warnings);

    for (const Listener& listener : prepared.listeners) {
        if (std::ranges::count(listeners_, listener.id(), &Listener::id) > 0) continue;
        log::info("listening on {} ({}, {})", net::local_address(*listener.socket).text(), listener.name,
                  listener.entrance.tls ? "TLS" : "plain");
    }
    certificate_watches_.clear();
    listeners_ = std::move(prepared.listeners);
    reload_apps();
    activate([this, what = state_ == State::starting ? "ready" : "configuration reloaded"] {
        log::info("{}: {}, {}", what, counted(served_->routes->count(), "route"),
                  counted(crew_->size(), "worker"));
        discovery::BoundListeners bound;
        for (const Listener& listener : listeners_)
            bound.emplace(listener.name, net::local_address(*listener.socket));
        discovery_->announce(bound);
    });
}

void Daemon::reload_apps() {
    const auto deployed =
        state_ == State::starting ? read_stored_apps(configuration_.gateway.state_dir) : apps_.deployed();
    apps_ = apps_.reloaded(deployed, configuration_, living_,
                           [](const std::string& /*app*/, const config::Diagnostics& diagnostics) {
                               log_diagnostics(diagnostics);
                           });
    control_.update_clock();
    for (const auto& [name, app] : apps_.all()) {
        if (app.is_refused)
            log::error("app {} is refused{}", name, app.serving ? "; its earlier version keeps serving" : "");
    }
}

void Daemon::activate(std::function<void()> then) {
    if (state_ == State::serving) state_ = State::changing;
    after_switch_ = std::move(then);
    snapshot_ = apps_.snapshot_with(configuration_);
    const GatewaySettings& gateway = configuration_.gateway;
    supervisor_->configure(gateway.nameservers);
    // New server lists reach the workers together with the routes that they belong to.
    crew_->broadcast().hold();
    discovery_->apply(apps_.plan_with(configuration_), {gateway.state_dir, gateway.nameservers},
                      [this] { switch_workers(); });
}

void Daemon::switch_workers() {
    if (state_ == State::draining) return;
    max_connections_ = std::min(snapshot_->limits.max_connections, connections_that_descriptors_allow());
    if (state_ == State::starting && max_connections_ < snapshot_->limits.max_connections) {
        log::info("max_connections is lowered to {} by the limit on open files", max_connections_);
    }
    // The last worker to get this has shown that all have switched.
    const std::shared_ptr<void> last_one_reports{nullptr,
                                                 [this](void*) { control_.post([this] { on_switched(); }); }};
    send_snapshot(last_one_reports);
    crew_->broadcast().release();
    crew_->listen_on(listeners_, max_connections_, [last_one_reports] {});
    watch_certificates();
}

// Each worker lets go of `receipt` once it has switched.
void Daemon::send_snapshot(const std::shared_ptr<void>& receipt) {
    served_ =
        proxy::with_automatic_routes(snapshot_, discovery_->automatic_lanes(), living_.guards, crew_->size());
    served_->routes->configure_bulkheads();
    crew_->broadcast().send([this, &crew = *crew_, snapshot = served_, receipt](std::size_t index) {
        crew.worker(index).use(snapshot, *living_.plugins.to_control_thread);
    });
}

void Daemon::watch_certificates() {
    certificate_watches_.clear();
    for (Listener& listener : listeners_) {
        if (!listener.entrance.tls) continue;
        certificate_watches_.emplace_back(control_, listener.name, listener.entrance.tls,
                                          [this] { crew_->listen_on(listeners_, max_connections_, [] {}); });
    }
}

void Daemon::on_switched() {
    if (state_ == State::draining) return;
    state_ = State::serving;
    std::exchange(after_switch_, nullptr)();
    while (state_ == State::serving && !waiting_changes_.empty()) {
        const auto change = std::move(waiting_changes_.front());
        waiting_changes_.pop_front();
        change();
    }
}

void Daemon::when_settled(std::function<void()> change) {
    state_ == State::serving ? change() : waiting_changes_.push_back(std::move(change));
}

void Daemon::on_signal(int number) {
    if (number == SIGHUP) {
        if (!std::exchange(reload_is_waiting_, true)) when_settled([this] { reload(); });
        return;
    }
    if (number != SIGUSR1) return drain();
    logs_.reopen();
    for (std::size_t index = 0; index < crew_->size(); ++index) crew_->worker(index).log_holdings();
}

void Daemon::reload() {
    reload_is_waiting_ = false;
    config::Diagnostics diagnostics;
    auto prepared = prepare(diagnostics);
    if (!prepared) {
        log_diagnostics(diagnostics);
        return log::error("reload refused; the previous configuration keeps serving");
    }
    commit(std::move(*prepared), diagnostics);
}

// A second signal does not wait.
void Daemon::drain() {
    control_socket_.stop_listening();
    const bool is_second_signal = std::exchange(state_, State::draining) == State::draining;
    drain_deadline_ = control_.now() + (is_second_signal ? 0s : configuration_.gateway.drain_timeout);
    if (is_second_signal) return close_listeners();
    discovery_->withdraw([this] { close_listeners(); });
}

void Daemon::close_listeners() {
    if (listeners_.empty()) return;
    certificate_watches_.clear();
    listeners_.clear();
    crew_->listen_on({}, 0, [this] {
        control_.post([this] {
            log::info("draining {}", counted(crew_->connection_count(), "connection"));
            stop_if_drained();
        });
    });
}

void Daemon::stop_if_drained() {
    const std::size_t open = crew_->connection_count();
    const bool is_idle = open == 0 && living_.plugins.unfinished_endings == 0;
    if (!is_idle && control_.now() < drain_deadline_) return drain_timer_.start(10ms);
    if (open > 0) log::warn("cutting {} that did not finish in time", counted(open, "connection"));
    log::info("stopped");
    control_.stop();
}

void Daemon::rotate_ticket_keys() {
    ticket_keys_.rotate();
    crew_->broadcast().send([keys = ticket_keys_](std::size_t) { keys.use_on_this_thread(); });
    ticket_timer_.start(net::TicketKeys::rotation_period);
}

}  // namespace gatehouse::server
