#pragma once

#include <atomic>
#include <vector>

#include "server/workers/worker_pool.hpp"

namespace gatehouse::server {

// Sends each worker a message now and then, and feeds systemd's watchdog only while all of them answer. For
// the control thread.
class WorkerHeartbeat : Pinned {
public:
    // `worker_pool` outlives it.
    WorkerHeartbeat(net::Loop& loop, WorkerPool& worker_pool);

    // How long each one's last message waited, or has been waiting.
    std::vector<Duration> lags() const;

private:
    struct Beat {
        TimePoint sent_at;
        std::atomic<Duration> lag{0s};
        std::atomic<bool> is_answered{true};
    };

    void beat();

    net::Loop& loop_;
    WorkerPool& worker_pool_;
    std::optional<Duration> watchdog_timeout_;
    std::shared_ptr<std::vector<Beat>> beats_;
    net::Timer timer_{loop_.timers(), [this] { beat(); }};
};

}  // namespace gatehouse::server
