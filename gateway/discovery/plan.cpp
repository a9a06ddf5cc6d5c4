#include "discovery/plan.hpp"

namespace gatehouse::discovery {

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
