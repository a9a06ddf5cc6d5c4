#include "http/pools.hpp"

#include "http/backend_connection.hpp"
#include "http/http1/backend_protocol.hpp"

namespace gatehouse::http {
namespace {

// Connections that idle on other workers do not keep this one out; they are trimmed as they are returned.
bool is_full(Origin& origin, const PoolSettings& settings) {
    if (origin.open_connections < settings.max_connections) return false;
    std::int64_t busy = 0;
    origin.busy_connections.for_each([&](const auto& count) { busy += count; });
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
    const auto known = pools_.find(origin.get());
    if (known != pools_.end() && !known->second.available.empty() && reuse == Reuse::allowed) {
        known->second.settings = settings;
        return &known->second.available.front().open_stream(response);
    }
    if (is_full(*origin, settings)) return Failure::pool_full;

    Pool& pool = pools_[origin.get()];
    pool.origin = origin;
    pool.settings = settings;
    connections_.push_back(*http1::make_backend_connection({*this, pool}).release());
    return &connections_.back().open_stream(response);
}

}  // namespace gatehouse::http
