#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "discovery/discovery.hpp"
#include "net/ticket_keys.hpp"
#include "plugin/supervisor.hpp"
#include "server/apps/apps.hpp"
#include "server/certificate_watch.hpp"
#include "server/control/socket.hpp"
#include "server/crew.hpp"
#include "server/logs.hpp"

namespace gatehouse::server {

// The running gateway. The thread that makes it becomes the control thread.
//
// Starting and reloading are the same two steps. prepare() does all that can fail, and touches nothing that
// runs. commit() cannot fail, and ends in activate(), as a change of apps does: that starts discovery, waits
// for server lists, and then switches the workers. One change is made at a time.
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

    // Lets plugins log until all else that uses them is gone.
    struct PluginLogging {
        ~PluginLogging() { plugin::stop_logging(); }
    };

    std::optional<Prepared> prepare(config::Diagnostics& diagnostics);
    void commit(Prepared prepared, const config::Diagnostics& warnings);
    void reload_apps();
    void activate(std::function<void()> then);
    void switch_workers();
    void send_snapshot(const std::shared_ptr<void>& receipt = nullptr);
    void on_switched();
    void when_settled(std::function<void()> change);
    void watch_certificates();

    void on_signal(int number);
    void reload();
    void drain();
    void close_listeners();
    void stop_if_drained();
    void rotate_ticket_keys();

    // In daemon_commands.cpp.
    bool open_control_socket(const Configuration& configuration, config::Diagnostics& diagnostics);
    void on_command(std::string_view line, const ControlSocket::Reply& reply);
    void deploy(AppSource source, const ControlSocket::Reply& reply);
    void undeploy(const std::string& name, const ControlSocket::Reply& reply);

    std::string configuration_path_;
    LivingState living_;
    net::Loop control_;
    Logs logs_{control_};
    PluginLogging plugin_logging_;
    Configuration configuration_;
    Apps apps_;
    std::shared_ptr<const proxy::Snapshot> snapshot_;  // With the apps.
    std::shared_ptr<const proxy::Snapshot> served_;    // And with the automatic routes.

    std::unique_ptr<plugin::Supervisor> supervisor_;
    std::unique_ptr<Crew> crew_;
    std::unique_ptr<discovery::Discovery> discovery_;
    ControlSocket control_socket_{control_, std::bind_front(&Daemon::on_command, this)};

    std::vector<Listener> listeners_;
    std::size_t max_connections_ = 0;
    std::list<CertificateWatch> certificate_watches_;  // They point into the listeners.
    net::TicketKeys ticket_keys_;
    net::Timer ticket_timer_{control_.timers(), [this] { rotate_ticket_keys(); }};

    enum class State : std::uint8_t { starting, serving, changing, draining };
    State state_ = State::starting;
    std::function<void()> after_switch_;
    std::deque<std::function<void()>> waiting_changes_;
    bool reload_is_waiting_ = false;
    TimePoint drain_deadline_;
    net::Timer drain_timer_{control_.timers(), [this] { stop_if_drained(); }};
};

}  // namespace gatehouse::server
