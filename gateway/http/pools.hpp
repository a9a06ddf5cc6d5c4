#pragma once

#include <memory>
#include <unordered_map>

#include "base/result.hpp"
#include "http/origin.hpp"
#include "http/stream.hpp"
#include "net/loop.hpp"

namespace gatehouse::http {

class BackendConnection;
struct AvailableConnections;

// One thread's connections to backends.
class Pools : Pinned {
public:
    enum class Reuse : bool { allowed, forbidden };

    explicit Pools(net::Loop& loop);
    ~Pools();

    // Opens a stream, on which the caller sends a head next. If that returns `pause`, the connection is still
    // being made, and nothing has left until `response` is resumed. Never calls `response` itself.
    Result<RequestSink*, Failure> open_stream(const std::shared_ptr<Origin>& origin,
                                              const PoolSettings& settings, ResponseSink& response,
                                              Reuse reuse = Reuse::allowed);

private:
    friend class BackendConnection;

    // Lives as long as it has connections.
    struct Pool {
        std::weak_ptr<Origin> origin;
        std::shared_ptr<OriginLoad> load;
        PoolSettings settings;
        std::size_t connections = 0;
        LinkedList<BackendConnection, AvailableConnections> available;  // The most recently used first.
    };

    void close_orphans();

    net::Loop& loop_;
    net::Timer sweep_{loop_.timers(), [this] { close_orphans(); }};
    std::unordered_map<const OriginLoad*, Pool> pools_;
    net::OwningList<BackendConnection> connections_;
};

}  // namespace gatehouse::http
