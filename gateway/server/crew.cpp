#include "server/crew.hpp"

#include "telemetry/log.hpp"

namespace gatehouse::server {

namespace {

std::vector<std::unique_ptr<Worker>> start_workers(std::size_t count, telemetry::LogWriter& access_writer) {
    std::vector<std::unique_ptr<Worker>> workers;
    for (std::size_t index = 0; index < count; ++index)
        workers.push_back(std::make_unique<Worker>(index, access_writer));
    return workers;
}

std::vector<net::Loop*> loops_of(const std::vector<std::unique_ptr<Worker>>& workers) {
    std::vector<net::Loop*> loops;
    loops.reserve(workers.size());
    for (const auto& worker : workers) loops.push_back(&worker->loop());
    return loops;
}

}  // namespace

class Crew::Door final : net::Acceptor::Handler {
public:
    Door(Crew& crew, Listener listener)
        : crew_{crew}, listener_{std::move(listener)}, acceptor_{loop(), listener_.socket, *this} {}

private:
    net::Loop& loop() { return crew_.workers_.front()->loop(); }

    bool has_room() override { return crew_.connection_count() < crew_.max_connections_; }

    void make_room() override {
        if (loop().now() >= crew_.next_warning_) {
            log::warn("no room for more than {} connections; closing idle ones, while new ones wait",
                      crew_.connection_count());
            crew_.next_warning_ = loop().now() + 10s;
        }
        // A large gateway makes room for many at once, or it could admit only one for each pause.
        crew_.shed_idle_connections(crew_.workers_.size(), crew_.next_worker_++,
                                    1 + crew_.connection_count() / 500);
    }

    void on_accepted(FileDescriptor socket, const net::SocketAddress& from) override {
        const http::Peer peer{
            .address = from.ip, .listener = listener_.id, .is_secure = listener_.tls != nullptr};
        crew_.least_busy_worker().serve(std::move(socket), peer, listener_.tls);
    }

    Crew& crew_;
    Listener listener_;
    net::Acceptor acceptor_;
};

Crew::Crew(std::size_t size, telemetry::LogWriter& access_writer)
    : workers_{start_workers(size, access_writer)}, broadcast_{loops_of(workers_)} {}

Crew::~Crew() {
    // Workers post to each other, so all are stopped before any is destroyed.
    for (const auto& worker : workers_) worker->stop();
}

std::size_t Crew::connection_count() const {
    std::size_t count = 0;
    for (const auto& worker : workers_) count += worker->connection_count();
    return count;
}

void Crew::listen_on(std::vector<Listener> listeners, std::size_t max_connections,
                     std::function<void()> then) {
    workers_.front()->loop().post(
        [this, listeners = std::move(listeners), max_connections, then = std::move(then)] {
            max_connections_ = max_connections;
            doors_.clear();
            std::vector<http::ListenerId> open;
            for (const Listener& listener : listeners) {
                doors_.emplace_back(*this, listener);
                open.push_back(listener.id);
            }
            for (const auto& worker : workers_) {
                worker->drain(
                    [open](const http::Peer& peer) { return std::ranges::count(open, peer.listener) == 0; });
            }
            then();
        });
}

// Workers that have equally few take turns.
Worker& Crew::least_busy_worker() {
    std::size_t best = next_worker_ % workers_.size();
    for (std::size_t step = 1; step < workers_.size(); ++step) {
        const std::size_t index = (next_worker_ + step) % workers_.size();
        if (workers_[index]->connection_count() < workers_[best]->connection_count()) best = index;
    }
    next_worker_ = best + 1;
    return *workers_[best];
}

void Crew::shed_idle_connections(std::size_t workers_to_ask, std::size_t next, std::size_t count) {
    if (workers_to_ask == 0) return;
    workers_[next % workers_.size()]->shed_idle_connections(
        count, [=, this] { shed_idle_connections(workers_to_ask - 1, next + 1, count); });
}

}  // namespace gatehouse::server
