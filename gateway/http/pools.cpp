#include "http/pools.hpp"

#include "http/backend_connection.hpp"
#include "http/http1/backend_protocol.hpp"

namespace gatehouse::http {
namespace {

constexpr Duration sweep_period = 1s;

// Connections that idle on other workers do not keep this one out; they are trimmed as they are returned.
bool is_full(OriginLoad& load, const PoolSettings& settings) {
    if (load.open_connections < settings.max_connections) return false;
    std::int64_t busy = 0;
    load.busy_connections.for_each([&](const auto& count) { busy += count; });
    return busy >= settings.max_connections;
}

}  // namespace

Pools::Pools(net::Loop& loop) : loop_{loop} {}

Pools::~Pools() {
    while (!connections_.empty()) connections_.front().close(Failure::shutting_down);
}

Result<RequestSink*, Failure> Pools::open_stream(const std::shared_ptr<Origin>& origin,
                                                 const PoolSettings& settings, ResponseSink& response,
                                                 Reuse reuse) {
    const auto known = pools_.find(origin->load.get());
    if (known != pools_.end() && !known->second.available.empty() && reuse == Reuse::allowed) {
        known->second.settings = settings;
        return &known->second.available.front().open_stream(response);
    }
    if (is_full(*origin->load, settings)) return Failure::pool_full;

    Pool& pool = pools_[origin->load.get()];
    pool.load = origin->load;
    pool.origin = origin;
    pool.settings = settings;
    connections_.push_back(*http1::make_backend_connection({*this, pool}, *origin).release());
    if (!sweep_.is_running()) sweep_.start(sweep_period);
    return &connections_.back().open_stream(response);
}

void Pools::close_orphans() {
    // Whoever has a stream holds its origin, so these are idle. Closing one may erase its pool.
    std::vector<BackendConnection*> orphans;
    for (auto& [load, pool] : pools_) {
        if (!pool.origin.expired()) continue;
        for (BackendConnection& connection : pool.available) orphans.push_back(&connection);
    }
    for (BackendConnection* const orphan : orphans) orphan->close(Failure::no_servers);
    if (!pools_.empty()) sweep_.start(sweep_period);
}

}  // namespace gatehouse::http
