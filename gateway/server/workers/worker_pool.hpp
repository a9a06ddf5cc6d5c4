#pragma once

#include <list>
#include <memory>
#include <vector>

#include "net/loop/broadcast.hpp"
#include "net/tcp/acceptor.hpp"
#include "server/listeners/listeners.hpp"
#include "server/workers/worker.hpp"

namespace gatehouse::server {

// `then` is called on `loop` once the last copy is gone, from whichever thread.
inline std::shared_ptr<void> make_latch(net::Loop& loop, std::function<void()> then) {
    return {nullptr, [&loop, then = std::move(then)](void*) mutable { loop.post(std::move(then)); }};
}

// The workers, and the dealing of new connections among them: each goes to the worker that has fewest.
// The first worker does the accepting, so a busy control thread never delays it.
// Called from the control thread.
class WorkerPool : Pinned {
public:
    WorkerPool(std::size_t size, const proxy::RecordSinks& sinks, plugin::Runtime& plugins);
    ~WorkerPool();

    // Before any listener. Says what the workers run on, for the log.
    std::string choose_io(bool may_use_io_uring);

    Worker& worker(std::size_t index) { return *workers_[index]; }
    std::size_t size() const { return workers_.size(); }
    http::Accounts& accounts() { return accounts_; }
    net::Broadcast& broadcast() { return broadcast_; }
    std::vector<net::Loop*> loops();
    std::size_t connection_count() const;

    // Accepts on these listeners from now on, and drains the connections that would not be let in the same
    // way now. It lets go of `latch` once that is so.
    void listen_on(std::vector<Listener> listeners, std::shared_ptr<void> latch);

private:
    class ActiveListener;

    Worker& least_busy_worker();
    void shed_connections(std::size_t first_worker, std::size_t step);

    http::Accounts accounts_;
    std::vector<std::unique_ptr<Worker>> workers_;
    net::Broadcast broadcast_{loops()};

    // The first worker's.
    std::list<ActiveListener> active_listeners_;
    std::size_t next_worker_ = 0;
    TimePoint next_warning_;
    TimePoint next_refusal_warning_;
};

}  // namespace gatehouse::server
