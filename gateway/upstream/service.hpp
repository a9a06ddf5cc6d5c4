#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "upstream/health_check.hpp"
#include "upstream/server_set.hpp"

namespace gatehouse::upstream {

// A named, changing set of servers with their health checks. It outlives reloads, and belongs to the control
// thread; workers see it through its server sets.
class Service : Pinned {
public:
    Service(std::string name, HealthCheck::Tools& tools, net::Broadcast& workers)
        : name_{std::move(name)}, tools_{tools}, workers_{workers} {}

    const std::string& name() const { return name_; }
    const Servers& servers() const { return servers_; }

    // Both publish to the server sets. Servers that stay keep their state and their connections. update()
    // returns whether anything has changed.
    void configure(ServiceSettings settings, ServerSets server_sets);
    bool update(std::vector<ListedServer> instances);

    // These addresses stay listed, and are left out of the server sets.
    void drain(std::set<std::string> addresses);
    bool is_drained(const Server& server) const { return drained_.contains(server.name); }

    std::optional<Problem> last_problem_of(const Server& server) const;
    // Whether every server that is checked has had its first check.
    bool knows_its_health() const;

private:
    void publish();

    std::string name_;
    HealthCheck::Tools& tools_;
    net::Broadcast& workers_;
    ServiceSettings settings_;
    ServerSets server_sets_;
    Servers servers_;
    std::set<std::string> drained_;
    std::map<std::string, HealthCheck> checks_;
};

}  // namespace gatehouse::upstream
