// What the daemon shows of itself.

#include "server/daemon.hpp"

namespace gatehouse::server {

admin::Overview Daemon::overview() {
    using Shown = admin::Overview::State;
    admin::Overview overview{.state = state_ == State::starting                    ? Shown::starting
                                      : state_ == State::draining && !is_replaced_ ? Shown::draining
                                                                                   : Shown::serving,
                             .configuration = configuration_path_,
                             .started = started_,
                             .now = control_.now(),
                             .snapshot = served_ ? *served_ : *snapshot_,
                             .discovery = *discovery_,
                             .filter_stats = living_.filters.filter_stats,
                             .reloads = reloads_,
                             .connections = worker_pool_->connection_count(),
                             .worker_lags = heartbeat_->lags(),
                             .dropped_access_records = logs_.access().dropped_lines(),
                             .dropped_events = logs_.events().dropped_lines(),
                             .exported_spans = exporter_.exported(),
                             .dropped_spans = exporter_.dropped()};
    for (const Listener& listener : listeners_) {
        if (!listener.listener_config.tls) continue;
        for (const net::Certificate& certificate : listener.listener_config.tls->settings().certificates)
            overview.certificates.emplace_back(listener.name, certificate);
    }
    for (const CertificateWatch& watch : certificate_watches_)
        overview.renewal_errors[watch.listener()] = watch.complaint();
    // A pool whose settings have changed finishes its work beside the new one.
    living_.plugins.thread_pools.for_each(
        [&](const net::ThreadPool& pool) { overview.thread_pools[pool.name()] += pool.load(); });
    return overview;
}

boost::json::object Daemon::apps() {
    return status_of_apps(apps_, configuration_);
}

boost::json::array Daemon::overrides() {
    return overrides_.to_json();
}

}  // namespace gatehouse::server
