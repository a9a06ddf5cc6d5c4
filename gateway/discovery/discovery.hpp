#pragma once

#include <functional>
#include <list>

#include "discovery/automatic_services.hpp"
#include "discovery/registry/registrations.hpp"

namespace gatehouse::discovery {

// Runs the registries and feeds of the current configuration, on the control thread.
class Discovery : Pinned {
public:
    struct Dependencies {
        std::string state_dir;
        std::vector<net::SocketAddress> nameservers;
    };

    // `on_automatic_change` is called when automatic_server_sets() has changed and the new ones are ready,
    // unless an `on_ready` is still due.
    Discovery(net::Loop& loop, net::Broadcast& workers, Living<upstream::ServerSet>& server_sets,
              std::function<void()> on_automatic_change);
    ~Discovery();

    // Registries and resolved names that the plan still uses carry on. `on_ready` is called later, once every
    // service is ready or a slow one has been waited for long enough.
    void apply(std::shared_ptr<const Plan> plan, const Dependencies& dependencies,
               std::function<void()> on_ready);
    const AutomaticServerSets& automatic_server_sets() const;

    // Registers the gateway where the plan says so. For when it serves.
    void announce(const BoundListeners& listeners) { registrations_.apply(plan_->registries, listeners); }
    // Calls `then` later, within two seconds.
    void withdraw(std::function<void()> then) { registrations_.cancel_all(std::move(then)); }

    // By name.
    std::vector<ServiceView> services() const;
    const std::map<std::string, std::shared_ptr<Registry>>& registries() const { return context_.registries; }
    // Also for services and servers that come later.
    void drain(Drained servers);

    // For an upgrade. Only one of the two processes saves lists at a time.
    HandoverState memory() const;
    void remember(HandoverState inherited) { context_.remembered = std::move(inherited); }
    void let_save(bool may) { context_.may_save = may; }
    Registrations& registrations() { return registrations_; }

private:
    bool is_starting_feeds() const { return next_service_ != plan_->services.end(); }
    void start_some_feeds();
    void replace_feeds();
    void begin_waiting();
    void report_if_ready();
    void on_waited_enough();
    void report();

    net::Task on_progress_{[this] { report_if_ready(); }};
    Context context_;
    Living<upstream::ServerSet>& server_sets_;
    std::function<void()> on_automatic_change_;
    std::function<void()> on_ready_;
    net::Task begin_waiting_{[this] { begin_waiting(); }};
    net::Timer stop_waiting_{context_.loop.timers(), [this] { on_waited_enough(); }};

    // While it is being replaced.
    struct {
        std::shared_ptr<const Plan> plan;
        std::map<std::string, std::shared_ptr<Registry>> registries;
        std::list<Feed> feeds;
    } previous_;
    net::Task replace_feeds_{[this] { replace_feeds(); }};

    std::shared_ptr<const Plan> plan_;
    std::map<std::string, ServicePlan>::const_iterator next_service_;
    GuardedServers::Interest closed_servers_{context_.guarded_servers, nullptr};
    std::list<Feed> feeds_;
    std::list<Feed>::iterator first_unready_ = feeds_.end();
    std::unique_ptr<AutomaticServices> automatic_;
    Registrations registrations_{context_};
};

}  // namespace gatehouse::discovery
