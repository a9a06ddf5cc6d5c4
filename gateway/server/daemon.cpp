#include "server/daemon.hpp"

#include <sys/resource.h>

#include <csignal>

#include "net/socket.hpp"
#include "proxy/automatic_routes.hpp"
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

Daemon::~Daemon() = default;

bool Daemon::start(config::Diagnostics& diagnostics) {
    auto prepared = prepare(diagnostics);
    if (!prepared) return false;
    crew_ = std::make_unique<Crew>(prepared->configuration.gateway.workers, logs_.access());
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
    if (crew_ && gateway.workers != settings_.workers) {
        diagnostics.error(gateway.workers_position,
                          fmt::format(R"(changing "workers" from {} to {} needs a restart)",
                                      settings_.workers, gateway.workers));
    }
    std::vector<Listener> listeners = open_listeners(*configuration, listeners_, diagnostics);
    auto log_outputs = Logs::open(configuration->snapshot->log);
    if (!log_outputs) configuration->document->root().section("log").error(log_outputs.error().message);

    if (diagnostics.has_errors()) return std::nullopt;
    return Prepared{std::move(*configuration), std::move(listeners), std::move(*log_outputs)};
}

void Daemon::commit(Prepared prepared, const config::Diagnostics& warnings) {
    settings_ = prepared.configuration.gateway;
    snapshot_ = prepared.configuration.snapshot;
    logs_.use(snapshot_->name, snapshot_->log, std::move(prepared.log_outputs));
    log_diagnostics(warnings);

    for (const Listener& listener : prepared.listeners) {
        if (std::ranges::count(listeners_, listener.id(), &Listener::id) > 0) continue;
        log::info("listening on {} ({}, {})", net::local_address(*listener.socket).text(), listener.name,
                  listener.entrance.tls ? "TLS" : "plain");
    }
    certificate_watches_.clear();
    listeners_ = std::move(prepared.listeners);
    // New server lists reach the workers together with the routes that they belong to.
    crew_->broadcast().hold();
    discovery_->apply(std::move(prepared.configuration.discovery),
                      {settings_.state_dir, settings_.nameservers}, [this] { switch_workers(); });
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
    served_ = proxy::with_automatic_routes(snapshot_, discovery_->automatic_lanes(), living_.guards,
                                           settings_.workers);
    served_->routes->configure_bulkheads();
    crew_->broadcast().send([this, &crew = *crew_, snapshot = served_, receipt](std::size_t index) {
        crew.worker(index).use(snapshot, control_);
    });
}

void Daemon::watch_certificates() {
    for (Listener& listener : listeners_) {
        if (!listener.entrance.tls) continue;
        certificate_watches_.emplace_back(control_, listener.name, listener.entrance.tls,
                                          [this] { crew_->listen_on(listeners_, max_connections_, [] {}); });
    }
}

void Daemon::on_switched() {
    if (state_ == State::draining) return;
    const std::string_view what =
        std::exchange(state_, State::serving) == State::starting ? "ready" : "configuration reloaded";
    log::info("{}: {}, {}", what, counted(served_->routes->all.size(), "route"),
              counted(settings_.workers, "worker"));
    discovery::BoundListeners bound;
    for (const Listener& listener : listeners_)
        bound.emplace(listener.name, net::local_address(*listener.socket));
    discovery_->announce(bound);
    if (std::exchange(reload_is_due_, false)) reload();
}

void Daemon::on_signal(int number) {
    if (number == SIGHUP) return reload();
    if (number != SIGUSR1) return drain();
    logs_.reopen();
    for (std::size_t index = 0; index < crew_->size(); ++index) crew_->worker(index).log_holdings();
}

void Daemon::reload() {
    reload_is_due_ = state_ != State::serving;
    if (reload_is_due_) return;

    config::Diagnostics diagnostics;
    auto prepared = prepare(diagnostics);
    if (!prepared) {
        log_diagnostics(diagnostics);
        return log::error("reload refused; the previous configuration keeps serving");
    }
    state_ = State::reloading;
    commit(std::move(*prepared), diagnostics);
}

// A second signal does not wait.
void Daemon::drain() {
    const bool is_second_signal = std::exchange(state_, State::draining) == State::draining;
    drain_deadline_ = control_.now() + (is_second_signal ? 0s : settings_.drain_timeout);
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
    if (open > 0 && control_.now() < drain_deadline_) return drain_timer_.start(10ms);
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
