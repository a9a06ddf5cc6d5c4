#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/memory/living.hpp"
#include "net/loop/broadcast.hpp"
#include "upstream/balancer.hpp"

namespace gatehouse::upstream {

// Which of a service's servers are meant. By default, all.
struct Selector {
    Metadata wanted;
    std::vector<Metadata> unwanted;

    bool takes(const ListedServer& instance) const;
    // Equal for equal selectors.
    std::string text() const;
};

// The servers of one service that a route, or an arm of its split, sends to. It outlives reloads. The control
// thread replaces its list, and each worker gets that by message, so reading it takes no lock.
class ServerSet : public std::enable_shared_from_this<ServerSet>, Pinned {
public:
    ServerSet(std::string service, Selector selector)
        : service_{std::move(service)}, selector_{std::move(selector)} {}

    const std::string& service() const { return service_; }

    // On the control thread, at least once before any worker is given the server set. Returns the servers
    // that it has taken.
    const Servers& publish(const Servers& of_service, const ServiceSettings& settings,
                           net::Broadcast& workers);

    // On the control thread. Null until it is published.
    const std::shared_ptr<const ServerList>& list() const { return list_; }
    // On that worker. Holding the balancer keeps its servers alive.
    const std::shared_ptr<Balancer>& balancer(std::size_t worker) const { return balancers_[worker]; }

private:
    std::string service_;
    Selector selector_;
    std::shared_ptr<const ServerList> list_;
    std::vector<std::shared_ptr<Balancer>> balancers_;
    bool was_left_empty_ = false;
};

using ServerSets = std::vector<std::shared_ptr<ServerSet>>;

std::shared_ptr<ServerSet> find_server_set(Living<ServerSet>& server_sets, const std::string& service,
                                           const Selector& selector = {});

// At most `size` of `servers`, in their order. With one `seed`, a server stays in until it leaves or a
// newcomer takes its place.
Servers subset_of(Servers servers, std::size_t size, std::uint64_t seed);

}  // namespace gatehouse::upstream
