#pragma once

#include <bitset>
#include <functional>
#include <span>
#include <vector>

#include "route/limiters.hpp"
#include "upstream/server_set.hpp"

namespace gatehouse::route {

// Servers that get a share of a route's requests. A route without a split has one, without a name.
struct Arm {
    std::shared_ptr<upstream::ServerSet> server_set;
    std::string name;
    std::int64_t weight = 1;
    std::optional<RouteBreaker> breaker;
    std::shared_ptr<telemetry::Meter> meter;  // In a split.

    bool has_servers(std::size_t worker) const {
        return weight > 0 && !server_set->balancer(worker)->list().servers().empty();
    }
};

inline constexpr std::size_t max_arms = 32;
using ArmSet = std::bitset<max_arms>;

using ServerSetFinder = std::function<std::shared_ptr<upstream::ServerSet>(const config::Setting& service,
                                                                           const upstream::Selector&)>;

std::vector<Arm> parse_split(const config::Setting& split, const ServerSetFinder& find_server_set);

// The index of the arm that `caller` belongs on, of those with weight that are not `passed_over`. It depends
// on names and weights alone, and raising an arm's weight only moves callers onto that arm.
std::optional<std::size_t> place_among(std::span<const Arm> arms, ArmSet passed_over, std::uint64_t caller);

}  // namespace gatehouse::route
