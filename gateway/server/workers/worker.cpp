#include "server/workers/worker.hpp"

#include <future>

#include "proxy/exchange.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::server {

Worker::Worker(std::size_t index, http::Accounts& accounts, const proxy::RecordSinks& sinks,
               plugin::Runtime& plugins)
    : admission_{loop_, accounts, shedder_},
      proxy_{loop_, pools_, index, sinks},
      plugins_{loop_, pools_, plugins, index},
      shedder_{loop_, accounts, index, server_, pools_},
      thread_{[this, index] {
          plugin::WorkerContext::is_on_a_worker() = true;
          telemetry::name_this_thread(fmt::format("worker-{}", index));
          shards::of_this_thread();
          loop_.run();
      }} {
    plugins.workers.push_back(&plugins_);
}

std::optional<Error> Worker::use_io_uring() {
    const auto outcome = std::make_shared<std::promise<std::optional<Error>>>();
    loop_.post([this, outcome] { outcome->set_value(loop_.use_io_uring()); });
    return outcome->get_future().get();
}

void Worker::use(std::shared_ptr<const route::Snapshot> snapshot, net::Mailbox& control) {
    server_.set_limits(snapshot->limits);
    proxy_.routes.use(std::move(snapshot), control);
}

void Worker::serve(FileDescriptor socket, const net::IpAddress& from, http::ListenerConfig listener_config) {
    ++connection_count_;
    loop_.post([this, socket = std::make_shared<FileDescriptor>(std::move(socket)), from,
                listener_config = std::move(listener_config)] {
        server_.serve(std::move(*socket), from, listener_config);
    });
}

void Worker::drain(std::function<bool(const http::Peer&)> should_drain) {
    loop_.post([this, should_drain = std::move(should_drain)] { server_.drain(should_drain); });
}

void Worker::make_room(std::function<bool(http::Shedder&)> shed, std::function<void()> on_none_shed) {
    loop_.post([this, shed = std::move(shed), on_none_shed = std::move(on_none_shed)] {
        if (!shed(shedder_)) on_none_shed();
    });
}

void Worker::close_idle_backend_connections() {
    loop_.post([this] { pools_.close_idle_connections(); });
}

void Worker::log_usage() {
    loop_.post([this] {
        log::debug("holding {} buffers and {} exchanges", ByteQueue::blocks_in_use(), proxy_.open_exchanges);
    });
}

void Worker::stop() {
    if (!thread_.joinable()) return;
    loop_.post([this] {
        server_.close_all(Failure::shutting_down);
        plugins_.stop();
        loop_.stop();
    });
    thread_.join();
}

http::RequestHandler& Worker::open_exchange(http::ResponseSink& client, const http::Peer& peer) {
    return *new proxy::Exchange{proxy_, client, peer};
}

}  // namespace gatehouse::server
