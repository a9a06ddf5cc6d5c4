#include "discovery/guarded_servers.hpp"

#include <algorithm>

#include "base/text/text.hpp"

namespace gatehouse::discovery {

std::string location_of(const net::HostPort& server) {
    std::string host = lower_case(server.host);
    if (host.ends_with('.')) host.pop_back();
    return net::HostPort{host == "localhost" ? "127.0.0.1" : host, server.port}.text();
}

void GuardedServers::Interest::set(std::set<std::string> locations) {
    for (const std::string& location : locations) {
        if (locations_.erase(location) == 0) all_.change(location, on_change_, 1);
    }
    for (const std::string& location : std::exchange(locations_, std::move(locations)))
        all_.change(location, on_change_, -1);
}

std::vector<std::string> GuardedServers::locations_of(const upstream::ListedServer& server) {
    std::vector<std::string> locations{location_of(server.endpoint)};
    for (const net::IpAddress& address : server.addresses)
        locations.push_back(location_of({std::string{net::IpText{address}.view()}, server.endpoint.port}));
    return locations;
}

bool GuardedServers::has(const upstream::ListedServer& server) const {
    return std::ranges::any_of(locations_of(server), [this](const std::string& location) {
        const auto entry = by_location_.find(location);
        return entry != by_location_.end() && entry->second.guards > 0;
    });
}

void GuardedServers::change(const std::string& location, net::Task* watcher, int step) {
    Entry& entry = by_location_[location];
    if (watcher != nullptr && step > 0) entry.watchers.insert(watcher);
    if (watcher != nullptr && step < 0) entry.watchers.erase(watcher);
    if (watcher == nullptr && (entry.guards += step) == std::max(step, 0)) {
        for (net::Task* const each : entry.watchers) loop_.defer(*each);
    }
    if (entry.guards == 0 && entry.watchers.empty()) by_location_.erase(location);
}

}  // namespace gatehouse::discovery
