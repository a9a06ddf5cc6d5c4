#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "admin/listener.hpp"
#include "base/process.hpp"
#include "filters/jwt/key_fetcher.hpp"
#include "net/tls/ticket_keys.hpp"
#include "plugin/runtime/supervisor.hpp"
#include "server/control/command.hpp"
#include "server/control/overrides.hpp"
#include "server/listeners/certificate_watch.hpp"
#include "server/logs.hpp"
#include "server/upgrade/successor.hpp"
#include "server/workers/worker_heartbeat.hpp"
#include "setup/assembly.hpp"

namespace gatehouse::server {

// The running gateway: it owns the parts, and orders their changes. The thread that makes it becomes the
// control thread.
//
// Starting and reloading are the same two steps. prepare() does all that can fail, and touches nothing that
// runs. commit() cannot fail, and ends in activate(), as a change of apps does: that starts discovery, waits
// for server lists, and then switches the workers. One change is made at a time.
class Daemon final : admin::DaemonView, Pinned {
public:
    Daemon(std::string configuration_path, Handover handover);
    ~Daemon();

    // False if it cannot, with the reasons in `diagnostics`.
    [[nodiscard]] bool start(config::Diagnostics& diagnostics);
    // Returns when it has been stopped or replaced, and has drained.
    void run() { control_.run(); }

private:
    using Change = void (Daemon::*)(const Command&);

    struct Prepared {
        std::unique_ptr<PendingFiles> files;
        setup::Configuration configuration;
        Listeners listeners;
        Logs::Outputs log_outputs;
        setup::Assembly assembly;
        config::Diagnostics of_apps;
    };

    // Lets plugins log until all else that uses them is gone.
    struct PluginLogging {
        ~PluginLogging() { plugin::stop_logging(); }
    };

    std::optional<Prepared> prepare(config::Diagnostics& diagnostics);
    void commit(Prepared prepared, config::Diagnostics diagnostics, const Command& command);
    void use_listeners(Listeners opened);
    void open_admin_listener();
    void activate(setup::Assembly assembly, std::function<void()> then);
    void switch_workers();
    void send_snapshot(const std::shared_ptr<void>& receipt = nullptr);
    void watch_certificates();
    std::shared_ptr<void> make_receipt(std::function<void()> then);
    void on_switched();
    void settle();
    void when_settled(Change change, const Command& command);

    void on_signal(int number);
    bool is_signalled(Change change) const;
    void reload(const Command& command);
    void stop(const Command& command);
    void begin_draining();
    void turn_away(const Command& command) const;
    void close_listeners();
    void stop_if_drained();
    void share_ticket_keys();

    // In daemon_commands.cpp.
    bool open_control_socket(const setup::Configuration& configuration, config::Diagnostics& diagnostics);
    void on_command(const Command& command);
    void change_override(const Command& command);
    void deploy(const Command& command);
    void undeploy(const Command& command);

    // In daemon_upgrade.cpp.
    void upgrade(const Command& command);
    void on_successor(const Command& command, const Result<Successor::Ready>& result);
    bool can_take_over(const Prepared& prepared, config::Diagnostics& diagnostics);
    void restore_inherited_state();
    void finish_taking_over();
    void become_main_process();

    // In daemon_status.cpp.
    admin::Overview overview() override;
    boost::json::object apps() override;
    boost::json::array overrides() override;

    std::string configuration_path_;
    Handover handover_;
    WallTime started_ = std::chrono::system_clock::now();
    setup::LivingState living_;
    net::Loop control_;
    Logs logs_{control_};
    PluginLogging plugin_logging_;
    setup::Configuration configuration_;
    setup::Apps apps_;
    std::shared_ptr<const route::Snapshot> snapshot_;  // With the apps.
    std::shared_ptr<const route::Snapshot> served_;    // And with the automatic routes.
    Overrides overrides_{control_, [this] { overrides_.apply_to(*(served_ ? served_ : snapshot_)->routes); }};
    admin::Reloads reloads_;

    http::UrlResolver url_resolver_{control_};
    exporting::Exporter exporter_{control_, url_resolver_};
    std::unique_ptr<plugin::Supervisor> supervisor_;
    std::unique_ptr<filters::KeyFetcher> key_fetcher_;
    std::unique_ptr<WorkerPool> worker_pool_;
    std::unique_ptr<WorkerHeartbeat> heartbeat_;
    std::unique_ptr<discovery::Discovery> discovery_;
    admin::Listener admin_{control_, *this};
    ControlSocket control_socket_{control_, [this](std::string_view line, ControlSocket::Reply reply) {
                                      on_command({line, std::move(reply)});
                                  }};
    std::unique_ptr<Successor> successor_;
    Process predecessor_;
    net::Watch predecessor_exit_{control_, [this](net::Watch::Events /*events*/) {
                                     predecessor_exit_.stop();
                                     predecessor_ = {};
                                 }};
    FileDescriptor to_predecessor_;
    net::Watch predecessor_watch_{control_, [this](net::Watch::Events /*events*/) { become_main_process(); }};

    std::vector<Listener> listeners_;
    std::optional<Listener> admin_socket_;
    std::unique_ptr<PendingFiles> pending_files_;  // Until the workers switch.
    std::size_t max_connections_ = 0;
    std::list<CertificateWatch> certificate_watches_;  // They point into the listeners.
    net::TicketKeys ticket_keys_;
    net::Timer ticket_timer_{control_.timers(), [this] {
                                 ticket_keys_.rotate();
                                 share_ticket_keys();
                             }};

    enum class State : std::uint8_t { starting, serving, changing, draining };
    State state_ = State::starting;
    std::function<void()> after_switch_;
    std::function<void()> after_closing_;
    Command current_change_;
    std::deque<std::pair<Change, Command>> waiting_changes_;
    std::vector<Command> stop_commands_;
    bool is_replaced_ = false;  // The gateway as a whole then goes on serving.
    TimePoint drain_deadline_;
    TimePoint close_grace_deadline_ = TimePoint::max();
    net::Timer drain_timer_{control_.timers(), [this] { stop_if_drained(); }};
};

}  // namespace gatehouse::server
