#pragma once

#include <memory>
#include <string>
#include <vector>

#include "net/broadcast.hpp"
#include "upstream/balancer.hpp"

namespace gatehouse::upstream {

// A named, changing list of servers. It outlives reloads. The control thread replaces the list, and each
// worker gets it by message, so reading it takes no lock.
class Service : public std::enable_shared_from_this<Service>, Pinned {
public:
    explicit Service(std::string name) : name_{std::move(name)} {}

    const std::string& name() const { return name_; }

    // On the control thread, at least once before any worker is given the service. Returns whether anything
    // changed.
    bool publish(const std::vector<Instance>& instances, const ServiceSettings& settings,
                 net::Broadcast& workers);
    bool has_published() const { return list_ != nullptr; }

    // On that worker. Holding the balancer keeps its servers alive.
    const std::shared_ptr<Balancer>& balancer(std::size_t worker) const { return balancers_[worker]; }

private:
    std::string name_;
    std::shared_ptr<const ServerList> list_;
    std::vector<std::shared_ptr<Balancer>> balancers_;
};

}  // namespace gatehouse::upstream
