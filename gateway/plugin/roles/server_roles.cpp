#include "plugin/roles/server_roles.hpp"

#include "plugin/abi/server_contexts.hpp"
#include "plugin/runtime/supervisor.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::plugin {
namespace {

using upstream::Server;
using SharedPlugin = std::shared_ptr<const Plugin>;

WorkerContext& control_context(const Plugin& plugin) {
    return plugin.runtime.supervisor->worker();
}

Job::Order control_order(const Plugin& plugin, const Hook& hook, HookContext& context, Duration timeout) {
    return {plugin, plugin.instances->for_control_thread(), hook, context, timeout};
}

void log_failure_about(std::string_view service, const Plugin& plugin, const Hook& hook,
                       std::string_view why) {
    log::warn("service {}: plugin {} failed in {}: {}", service, plugin.stats.name, hook.name, why);
}

// Nothing if it went well.
std::optional<std::string> error_from(WorkerContext& worker, const Job::Order& order) {
    Job job{worker, order};
    std::ignore = job.run();
    Job::Outcome outcome = job.take_outcome();
    return outcome.status == GH_OK ? std::nullopt : std::optional{std::move(outcome.error)};
}

class WorkersRule final : public upstream::Rule {
public:
    WorkersRule(SharedPlugin plugin, upstream::Candidates servers, std::string service, std::size_t worker)
        : plugin_{std::move(plugin)}, servers_{servers}, service_{std::move(service)}, worker_{worker} {}

    const Server* choose(const upstream::Pick& pick) override {
        offered_.clear();
        std::ranges::copy_if(servers_, std::back_inserter(offered_),
                             [&](const Server* each) { return pick.accepts(*each); });
        if (offered_.empty()) return nullptr;
        std::size_t chosen = random_number() % offered_.size();
        // The control thread borrows a worker's index for its own fetches, but not its instance.
        if (!WorkerContext::is_on_a_worker()) return offered_[chosen];

        ServersContext context{service_, offered_, [&chosen](std::size_t index) { chosen = index; },
                               pick.key};
        const auto error = error_from(*plugin_->runtime.workers[worker_],
                                      {*plugin_, plugin_->instances->for_worker(worker_),
                                       hooks::choose_server, context, plugin_->timeout, nullptr, pick.trace});
        if (error && pick.now >= next_warning_) {
            log_failure_about(service_, *plugin_, hooks::choose_server, *error);
            next_warning_ = pick.now + 10s;
        }
        return offered_[chosen];
    }

private:
    SharedPlugin plugin_;
    upstream::Candidates servers_;
    std::string service_;
    std::size_t worker_;
    std::vector<const Server*> offered_;
    TimePoint next_warning_;
};

// One call of check_health.
class HealthHookCall : Pinned {
public:
    HealthHookCall(SharedPlugin plugin, std::shared_ptr<const Server> server, std::string service,
                   Duration timeout, upstream::CustomCheck::OnResult on_result)
        : plugin_{std::move(plugin)},
          server_{std::move(server)},
          service_{std::move(service)},
          on_result_{std::move(on_result)},
          job_{control_context(*plugin_), control_order(*plugin_, hooks::check_health, context_, timeout),
               [this] { report(); }} {
        if (job_.run()) job_.worker().loop.yield(report_);
    }

private:
    void report() {
        const Job::Outcome outcome = job_.take_outcome();
        std::exchange(on_result_,
                      nullptr)(outcome.status == GH_OK ? std::nullopt : std::optional{Error{outcome.error}});
    }

    SharedPlugin plugin_;
    std::shared_ptr<const Server> server_;
    std::string service_;
    upstream::CustomCheck::OnResult on_result_;
    const Server* only_ = server_.get();
    ServersContext context_{service_, {&only_, 1}};
    Job job_;
    net::Task report_{[this] { report(); }};
};

// Until it has a list it says nothing, so a reload keeps the servers that the service had.
class PluginSource final : public discovery::Source {
public:
    PluginSource(SharedPlugin plugin, std::string service, Duration refresh, net::Task& on_change)
        : plugin_{std::move(plugin)}, service_{std::move(service)}, refresh_{refresh}, on_change_{on_change} {
        next_call_.start(0s);
    }

    std::optional<discovery::Listing> listing() const override { return listing_; }

private:
    void ask() {
        job_.reset();
        context_.emplace(service_);
        job_.emplace(worker_, control_order(*plugin_, hooks::list_servers, *context_, plugin_->timeout),
                     [this] { take_answer(); });
        if (job_->run()) take_answer();
    }

    void take_answer() {
        next_call_.start(refresh_);
        const Job::Outcome outcome = job_->take_outcome();
        if (outcome.status != GH_OK) {
            if (!std::exchange(is_failing_, true))
                log_failure_about(service_, *plugin_, hooks::list_servers, outcome.error);
            return;
        }
        if (std::exchange(is_failing_, false))
            log::info("service {}: plugin {} lists its servers again", service_, plugin_->stats.name);
        listing_ = context_->take_listing();
        worker_.loop.defer(on_change_);
    }

    SharedPlugin plugin_;
    WorkerContext& worker_ = control_context(*plugin_);
    std::string service_;
    Duration refresh_;
    net::Task& on_change_;
    std::optional<discovery::Listing> listing_;
    std::optional<ListingContext> context_;
    std::optional<Job> job_;
    net::Timer next_call_{worker_.loop.timers(), [this] { ask(); }};
    bool is_failing_ = false;
};

class ServerRoles final : public upstream::CustomRule,
                          public upstream::CustomCheck,
                          public upstream::ListFilter {
public:
    explicit ServerRoles(SharedPlugin plugin) : plugin_{std::move(plugin)} {}

    upstream::RuleMaker prepare(upstream::Candidates servers, const std::string& service) const override {
        return [plugin = plugin_, servers, service](std::size_t worker) {
            return std::make_unique<WorkersRule>(plugin, servers, service, worker);
        };
    }

    std::shared_ptr<void> ask(std::shared_ptr<const Server> server, const std::string& service,
                              Duration timeout, OnResult on_result) const override {
        return std::make_shared<HealthHookCall>(plugin_, std::move(server), service, timeout,
                                                std::move(on_result));
    }

    upstream::Servers choose_from(const upstream::Servers& servers,
                                  const std::string& service) const override {
        std::vector<const Server*> offered;
        offered.reserve(servers.size());
        for (const auto& server : servers) offered.push_back(server.get());
        std::vector<bool> is_chosen(servers.size());
        ServersContext context{service, offered, [&](std::size_t index) { is_chosen[index] = true; }};
        const auto error =
            error_from(control_context(*plugin_),
                       control_order(*plugin_, hooks::filter_servers, context, plugin_->timeout));
        if (error) log_failure_about(service, *plugin_, hooks::filter_servers, *error);

        upstream::Servers chosen;
        for (std::size_t index = 0; index < servers.size(); ++index) {
            if (error || is_chosen[index]) chosen.push_back(servers[index]);
        }
        return chosen;
    }

private:
    SharedPlugin plugin_;
};

}  // namespace

std::shared_ptr<const upstream::CustomRule> as_rule(SharedPlugin plugin) {
    return std::make_shared<ServerRoles>(std::move(plugin));
}

std::shared_ptr<const upstream::CustomCheck> as_check(SharedPlugin plugin) {
    return std::make_shared<ServerRoles>(std::move(plugin));
}

std::shared_ptr<const upstream::ListFilter> as_list_filter(SharedPlugin plugin) {
    return std::make_shared<ServerRoles>(std::move(plugin));
}

discovery::SourcePlan as_source(SharedPlugin plugin, std::string service, Duration refresh) {
    return [plugin = std::move(plugin), service = std::move(service), refresh](
               discovery::Context& /*context*/, net::Task& on_change) {
        return std::make_unique<PluginSource>(plugin, service, refresh, on_change);
    };
}

}  // namespace gatehouse::plugin
