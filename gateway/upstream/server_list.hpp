#pragma once

#include <memory>
#include <string>
#include <vector>

#include "http/origin.hpp"
#include "net/address.hpp"
#include "upstream/service_settings.hpp"

namespace gatehouse::upstream {

// A server as a source lists it.
struct Instance {
    net::HostPort endpoint;
    std::uint32_t weight = 1;
    std::vector<net::IpAddress> addresses;  // What the endpoint's host resolves to.

    bool operator==(const Instance&) const = default;
};

// A server as requests use it. What the pointers hold lives on from one list to the next.
struct Server {
    Instance instance;
    std::string name;  // "host:port"
    std::shared_ptr<http::Origin> origin;
    std::shared_ptr<Ejection> ejection;
};

// One version of a service's servers. Immutable, and shared by the workers.
class ServerList {
public:
    // Servers that are also in `previous` keep their health and their connections.
    ServerList(const std::vector<Instance>& instances, ServiceSettings settings, const ServerList* previous);

    const ServiceSettings& settings() const { return settings_; }
    const std::vector<Server>& servers() const { return servers_; }
    // Indexes of servers, each as often as its weight asks and evenly spread.
    const std::vector<std::uint32_t>& rotation() const { return rotation_; }

    // Returns how long the server is now out for, if this failure ejected it.
    std::optional<Duration> record_failure(const Server& server, Failure failure, TimePoint now) const;

private:
    ServiceSettings settings_;
    std::vector<Server> servers_;
    std::vector<std::uint32_t> rotation_;
};

}  // namespace gatehouse::upstream
