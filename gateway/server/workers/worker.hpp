#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <thread>

#include "http/server/server.hpp"
#include "http/shares/admission.hpp"
#include "plugin/runtime/worker_context.hpp"
#include "proxy/worker_context.hpp"
#include "route/snapshot.hpp"

namespace gatehouse::server {

// One thread with its loop, its client connections and their backend connections. Except for use(), the
// public methods may be called from any thread, and take effect on the worker in the order of the calls.
class Worker final : http::Application, Pinned {
public:
    Worker(std::size_t index, http::Accounts& accounts, const proxy::RecordSinks& sinks,
           plugin::Runtime& plugins);
    ~Worker() { stop(); }

    net::Loop& loop() { return loop_; }
    std::size_t connection_count() const { return connection_count_; }

    // Waits for the outcome. It comes before any connection.
    std::optional<Error> use_io_uring();
    // On the worker.
    void use(std::shared_ptr<const route::Snapshot> snapshot, net::Mailbox& control);
    void serve(FileDescriptor socket, const net::IpAddress& from, http::ListenerConfig listener_config);
    void drain(std::function<bool(const http::Peer&)> should_drain);
    // `on_none_shed` is called on the worker if `shed` returns false.
    void make_room(std::function<bool(http::Shedder&)> shed, std::function<void()> on_none_shed);
    void close_idle_backend_connections();
    void log_usage();
    // Cuts what is still open, and waits for the thread.
    void stop();

private:
    http::RequestHandler& open_exchange(http::ResponseSink& client, const http::Peer& peer) override;
    void on_connection_closed() override { --connection_count_; }

    net::Loop loop_;
    http::Admission admission_;
    http::Pools pools_{loop_, &admission_};
    proxy::WorkerContext proxy_;
    plugin::WorkerContext plugins_;
    http::Server server_{loop_, *this, &admission_};
    http::Shedder shedder_;
    std::atomic<std::size_t> connection_count_{0};
    std::thread thread_;
};

}  // namespace gatehouse::server
