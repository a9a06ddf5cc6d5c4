#pragma once

#include <memory>
#include <optional>
#include <string>

#include "discovery/discovery.hpp"
#include "net/ticket_keys.hpp"
#include "server/certificate_watch.hpp"
#include "server/configuration.hpp"
#include "server/crew.hpp"
#include "server/logs.hpp"

namespace gatehouse::server {

// The running gateway. The thread that makes it becomes the control thread.
//
// Starting and reloading are the same two steps. prepare() does all that can fail, and touches nothing that
// runs. commit() cannot fail: it starts discovery, waits for server lists, and then switches the workers.
class Daemon : Pinned {
public:
    explicit Daemon(std::string configuration_path);
    ~Daemon();

    // False if it cannot, with the reasons in `diagnostics`.
    [[nodiscard]] bool start(config::Diagnostics& diagnostics);
    // Returns when a signal has stopped it and it has drained.
    void run() { control_.run(); }

private:
    struct Prepared {
        Configuration configuration;
        std::vector<Listener> listeners;
        Logs::Outputs log_outputs;
    };

    std::optional<Prepared> prepare(config::Diagnostics& diagnostics);
    void commit(Prepared prepared, const config::Diagnostics& warnings);
    void switch_workers();
    void send_snapshot(const std::shared_ptr<void>& receipt = nullptr);
    void on_switched();
    void watch_certificates();

    void on_signal(int number);
    void reload();
    void drain();
    void close_listeners();
    void stop_if_drained();
    void rotate_ticket_keys();

    std::string configuration_path_;
    net::Loop control_;
    Logs logs_{control_};
    LivingState living_;
    std::unique_ptr<Crew> crew_;
    std::unique_ptr<discovery::Discovery> discovery_;

    GatewaySettings settings_;
    std::shared_ptr<const proxy::Snapshot> snapshot_;  // As written.
    std::shared_ptr<const proxy::Snapshot> served_;    // With the automatic routes.
    std::vector<Listener> listeners_;
    std::size_t max_connections_ = 0;
    std::list<CertificateWatch> certificate_watches_;  // They point into the listeners.
    net::TicketKeys ticket_keys_;
    net::Timer ticket_timer_{control_.timers(), [this] { rotate_ticket_keys(); }};

    enum class State : std::uint8_t { starting, serving, reloading, draining };
    State state_ = State::starting;
    bool reload_is_due_ = false;
    TimePoint drain_deadline_;
    net::Timer drain_timer_{control_.timers(), [this] { stop_if_drained(); }};
};

}  // namespace gatehouse::server
