#include "server/workers/worker_heartbeat.hpp"

#include <systemd/sd-daemon.h>

#include "server/service_manager.hpp"

namespace gatehouse::server {

WorkerHeartbeat::WorkerHeartbeat(net::Loop& loop, WorkerPool& worker_pool)
    : loop_{loop},
      worker_pool_{worker_pool},
      beats_{std::make_shared<std::vector<Beat>>(worker_pool.size())} {
    if (std::uint64_t microseconds = 0; ::sd_watchdog_enabled(0, &microseconds) > 0)
        watchdog_timeout_ = static_cast<std::int64_t>(microseconds) * 1us;
    timer_.start(0s);
}

std::vector<Duration> WorkerHeartbeat::lags() const {
    std::vector<Duration> all;
    all.reserve(beats_->size());
    for (const Beat& each : *beats_)
        all.push_back(each.is_answered ? each.lag.load() : loop_.now() - each.sent_at);
    return all;
}

void WorkerHeartbeat::beat() {
    timer_.start(std::min<Duration>(watchdog_timeout_.value_or(forever) / 4, 1s));
    if (watchdog_timeout_ &&
        std::ranges::all_of(*beats_, [](const Beat& each) { return each.is_answered.load(); }))
        service_manager::notify("WATCHDOG=1");
    for (std::size_t worker = 0; worker < beats_->size(); ++worker) {
        Beat& each = (*beats_)[worker];
        if (!each.is_answered.exchange(false)) continue;
        each.sent_at = std::chrono::steady_clock::now();
        worker_pool_.worker(worker).loop().post([alive = beats_, &each, sent_at = each.sent_at] {
            each.lag = std::chrono::steady_clock::now() - sent_at;
            each.is_answered = true;
        });
    }
}

}  // namespace gatehouse::server
