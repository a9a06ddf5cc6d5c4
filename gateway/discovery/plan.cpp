#include "discovery/plan.hpp"

namespace gatehouse::discovery {

std::size_t Plan::memory_beyond(const Plan& running) const {
    const auto memory_of = [](const ServicePlan& service) {
        return memory_of_a_service +
               std::max<std::size_t>(service.written_servers.size(), 1) * memory_of_a_server;
    };
    std::size_t memory = 0;
    for (const auto& [name, service] : services) {
        const auto before = running.services.find(name);
        memory += memory_of(service);
        if (before != running.services.end())
            memory -= std::min(memory_of(service), memory_of(before->second));
    }
    return memory;
}

Locations Plan::locations() const {
    Locations all;
    for (const auto& [name, service] : services) {
        std::vector<std::string> own{"service " + name};
        if (!service.registry.empty())
            own.push_back(service.registry + ' ' + lower_case(service.name_in_registry));
        if (!service.source_name.empty()) own.push_back(service.source_name);
        for (const upstream::ListedServer& server : service.written_servers)
            own.push_back(location_of(server.endpoint));
        for (const auto& server_set : service.server_sets) all[server_set.get()] = own;
    }
    return all;
}

}  // namespace gatehouse::discovery
