#include "upstream/server_list.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace gatehouse::upstream {
namespace {

Server make_server(const Instance& instance, std::string name, const http::Transport& transport,
                   const Server* before) {
    Server server{instance, std::move(name)};
    server.ejection = before == nullptr ? std::make_shared<Ejection>() : before->ejection;
    const bool stayed = before != nullptr && before->instance.addresses == instance.addresses &&
                        before->origin->transport == transport;
    server.origin = stayed ? before->origin
                           : std::make_shared<http::Origin>(
                                 instance.endpoint.host,
                                 net::with_port(instance.addresses, instance.endpoint.port), transport);
    return server;
}

// A server of weight w takes its turns at 1/2w, 3/2w, 5/2w... of the way round.
std::vector<std::uint32_t> make_rotation(const std::vector<Server>& servers) {
    std::uint32_t divisor = 0;
    for (const Server& server : servers) divisor = std::gcd(divisor, server.instance.weight);

    std::vector<std::pair<double, std::uint32_t>> turns;
    for (std::uint32_t index = 0; index < servers.size(); ++index) {
        const std::uint32_t weight = servers[index].instance.weight / divisor;
        for (std::uint32_t turn = 0; turn < weight; ++turn) turns.emplace_back((turn + 0.5) / weight, index);
    }
    std::ranges::sort(turns);

    std::vector<std::uint32_t> rotation;
    rotation.reserve(turns.size());
    for (const auto& [place, index] : turns) rotation.push_back(index);
    return rotation;
}

}  // namespace

ServerList::ServerList(const std::vector<Instance>& instances, ServiceSettings settings,
                       const ServerList* previous)
    : settings_{std::move(settings)} {
    std::unordered_map<std::string_view, const Server*> known;
    if (previous != nullptr) {
        for (const Server& server : previous->servers_) known[server.name] = &server;
    }
    for (const Instance& instance : instances) {
        std::string name = instance.endpoint.text();
        const auto before = known.find(name);
        servers_.push_back(make_server(instance, std::move(name), settings_.transport,
                                       before == known.end() ? nullptr : before->second));
    }
    rotation_ = make_rotation(servers_);
}

std::optional<Duration> ServerList::record_failure(const Server& server, Failure failure,
                                                   TimePoint now) const {
    const EjectSettings& eject = settings_.eject;
    const std::optional<Fault> fault = fault_of(failure);
    if (!fault || !eject.counts(*fault) || !server.ejection->record_fault(eject, now)) return std::nullopt;

    // A reset or a timeout may be one endpoint's fault, and would then take every server out in turn.
    if (*fault != Fault::connect) {
        const auto out =
            std::ranges::count_if(servers_, [now](const Server& each) { return each.ejection->is_out(now); });
        if (static_cast<std::size_t>(out + 1) * 100 > servers_.size() * eject.max_percent)
            return std::nullopt;
    }
    return server.ejection->eject(eject, now);
}

}  // namespace gatehouse::upstream
