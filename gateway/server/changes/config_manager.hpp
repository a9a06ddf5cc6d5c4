#pragma once

#include "filters/background_service.hpp"
#include "plugin/runtime/supervisor.hpp"
#include "server/changes/prepared_config.hpp"
#include "server/control/change_queue.hpp"
#include "server/control/overrides.hpp"
#include "server/listeners/listener_manager.hpp"

namespace gatehouse::server {

// What is being served: the configuration, its apps and the operator's overrides. It puts a change of them
// into force: that starts discovery, waits for server lists, and then switches the workers. The change holds
// the queue until all have switched.
class ConfigManager : Pinned {
public:
    struct Parts {
        net::Loop& loop;
        setup::LivingState& living;
        ChangeQueue& changes;
        Logs& logs;
        http::UrlResolver& resolver;
        exporting::Exporter& exporter;
        plugin::Supervisor& supervisor;
        const filters::BackgroundServices& background;
        WorkerPool& workers;
        discovery::Discovery& discovery;
        ListenerManager& listeners;
    };

    // Its destructor uses none of `parts`. `overrides` are the predecessor's, if any.
    ConfigManager(const Parts& parts, const boost::json::value& overrides);

    // It cannot fail. `on_serving` is called before that is announced.
    void start(PreparedConfig prepared, const config::Diagnostics& warnings,
               std::function<void()> on_serving);
    void reload(const std::string& path, const Handover& handover, const Command& command);
    // For other apps with the same main file.
    void activate(setup::Assembly assembly, std::function<void()> then);
    void change_override(const Command& command, bool old_process_drains);
    void on_automatic_routes_changed() { send_snapshot(nullptr); }

    bool has_started() const { return has_started_; }
    const setup::Configuration& configuration() const { return configuration_; }
    const setup::Apps& apps() const { return apps_; }
    const route::Snapshot& snapshot() const { return served_ ? *served_ : *snapshot_; }
    const Overrides& overrides() const { return overrides_; }
    const admin::Reloads& reloads() const { return reloads_; }

private:
    void commit(PreparedConfig prepared, config::Diagnostics diagnostics, const Command& command,
                std::function<void()> on_start);
    void switch_workers(const std::function<void()>& then);
    void send_snapshot(const std::shared_ptr<void>& receipt);
    std::shared_ptr<void> make_receipt(std::function<void()> then);

    Parts parts_;
    setup::Configuration configuration_;
    setup::Apps apps_;
    std::shared_ptr<const route::Snapshot> snapshot_;  // With the apps.
    std::shared_ptr<const route::Snapshot> served_;    // And with the automatic routes.
    std::unique_ptr<PendingFiles> pending_files_;      // Until the workers switch.
    Overrides overrides_{parts_.loop, [this] { overrides_.apply_to(*snapshot().routes); }};
    admin::Reloads reloads_;
    bool has_started_ = false;
};

}  // namespace gatehouse::server
