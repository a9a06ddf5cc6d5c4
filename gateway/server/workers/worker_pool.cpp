#include "server/workers/worker_pool.hpp"

#include "telemetry/log.hpp"

namespace gatehouse::server {

namespace {

std::vector<std::unique_ptr<Worker>> start_workers(std::size_t count, http::Accounts& accounts,
                                                   const proxy::RecordSinks& sinks,
                                                   plugin::Runtime& plugins) {
    std::vector<std::unique_ptr<Worker>> workers;
    for (std::size_t index = 0; index < count; ++index)
        workers.push_back(std::make_unique<Worker>(index, accounts, sinks, plugins));
    return workers;
}

bool have_same_admission(const http::ListenerConfig& a, const http::ListenerConfig& b) {
    const auto policy_of = [](const http::ListenerConfig& listener_config) {
        return listener_config.tls ? std::string_view{listener_config.tls->client_policy()} : "";
    };
    return a.listener == b.listener && a.expects_proxy_header == b.expects_proxy_header &&
           policy_of(a) == policy_of(b);
}

}  // namespace

class WorkerPool::ActiveListener final : net::Acceptor::Handler {
public:
    ActiveListener(WorkerPool& worker_pool, Listener listener)
        : worker_pool_{worker_pool},
          listener_{std::move(listener)},
          acceptor_{loop(), listener_.socket, *this} {}

private:
    net::Loop& loop() { return worker_pool_.workers_.front()->loop(); }

    bool is_below_limit() const {
        return std::cmp_less(worker_pool_.connection_count(), worker_pool_.accounts_.max_connections());
    }
    bool has_room() override { return is_below_limit() && worker_pool_.accounts_.free_descriptors() > 0; }

    void make_room() override {
        if (loop().now() >= worker_pool_.next_warning_) {
            log::warn("no room for more than {} connections; closing idle ones, while new ones wait",
                      worker_pool_.connection_count());
            worker_pool_.next_warning_ = loop().now() + 10s;
        }
        // If the limit has room, it is descriptors that have run out.
        for (const auto& worker : worker_pool_.workers_) {
            if (is_below_limit()) worker->close_idle_backend_connections();
        }
        worker_pool_.shed_connections(worker_pool_.next_worker_++, 0);
    }

    void on_accepted(FileDescriptor socket, const net::SocketAddress& from) override {
        if (!listener_.accepts(from.ip)) return warn_of_refusal(from.ip);
        worker_pool_.least_busy_worker().serve(std::move(socket), from.ip, listener_.listener_config);
    }

    void warn_of_refusal(const net::IpAddress& peer) {
        if (loop().now() < worker_pool_.next_refusal_warning_) return;
        worker_pool_.next_refusal_warning_ = loop().now() + 10s;
        log::warn(R"(listener {} has "proxy_protocol", and refuses {}, which is not in "trusted_proxies")",
                  listener_.name, net::IpText{peer}.view());
    }

    WorkerPool& worker_pool_;
    Listener listener_;
    net::Acceptor acceptor_;
};

WorkerPool::WorkerPool(std::size_t size, const proxy::RecordSinks& sinks, plugin::Runtime& plugins)
    : accounts_{size}, workers_{start_workers(size, accounts_, sinks, plugins)} {}

std::string WorkerPool::choose_io(bool may_use_io_uring) {
    std::optional<Error> refusal;
    if (!may_use_io_uring) refusal = Error{R"("io_uring" is false)"};
    std::size_t with_io_uring = 0;
    while (!refusal && with_io_uring < workers_.size()) {
        refusal = workers_[with_io_uring]->use_io_uring();
        if (!refusal) ++with_io_uring;
    }
    if (!refusal) return "the workers use io_uring";
    const std::size_t others = workers_.size() - with_io_uring;
    return fmt::format("{} workers use epoll, since {}",
                       with_io_uring == 0 ? "the" : fmt::format("{} of the", others), refusal->message);
}

WorkerPool::~WorkerPool() {
    // Workers post to each other, so all are stopped before any is destroyed.
    for (const auto& worker : workers_) worker->stop();
}

std::vector<net::Loop*> WorkerPool::loops() {
    std::vector<net::Loop*> all;
    all.reserve(size());
    for (const auto& worker : workers_) all.push_back(&worker->loop());
    return all;
}

std::size_t WorkerPool::connection_count() const {
    std::size_t count = 0;
    for (const auto& worker : workers_) count += worker->connection_count();
    return count;
}

void WorkerPool::listen_on(std::vector<Listener> listeners, std::shared_ptr<void> latch) {
    workers_.front()->loop().post([this, listeners = std::move(listeners), latch = std::move(latch)] {
        active_listeners_.clear();
        std::vector<Listener> open = listeners;
        for (Listener& listener : open) {
            active_listeners_.emplace_back(*this, listener);
            listener.socket.reset();  // A busy worker must not keep it open.
        }
        for (const auto& worker : workers_) {
            worker->drain([open](const http::Peer& peer) {
                return std::ranges::none_of(open, [&](const Listener& now) {
                    return have_same_admission(now.listener_config, peer.listener_config) &&
                           now.accepts(peer.socket_address);
                });
            });
        }
    });
}

// Workers that have equally few take turns.
Worker& WorkerPool::least_busy_worker() {
    std::size_t best = next_worker_ % workers_.size();
    for (std::size_t step = 1; step < workers_.size(); ++step) {
        const std::size_t index = (next_worker_ + step) % workers_.size();
        if (workers_[index]->connection_count() < workers_[best]->connection_count()) best = index;
    }
    next_worker_ = best + 1;
    return *workers_[best];
}

// Asks each worker in turn for one kind of connection, and then each for the next, until one has some.
void WorkerPool::shed_connections(std::size_t first_worker, std::size_t step) {
    using enum http::Shedder::Spare;
    // Nothing stands for requests that have stalled.
    static constexpr std::array<std::optional<http::Shedder::Spare>, 4> kinds{long_idle, std::nullopt, idle,
                                                                              slow};
    if (step == kinds.size() * size()) return;
    // A large gateway makes room for many at once, or it could admit only one for each of the acceptor's
    // pauses.
    const auto count = static_cast<std::int64_t>(1 + connection_count() / 500);
    const auto shed = [kind = kinds.at(step / size()), count](http::Shedder& shedder) {
        return kind ? shedder.close_client_connections(*kind, count)
                    : shedder.make_room_for_connections(count);
    };
    worker((first_worker + step) % size()).make_room(shed, [=, this] {
        shed_connections(first_worker, step + 1);
    });
}

}  // namespace gatehouse::server
