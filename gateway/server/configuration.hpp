#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/document.hpp"
#include "discovery/catalog.hpp"
#include "server/gateway_settings.hpp"
#include "server/listener_settings.hpp"

namespace gatehouse::server {

// What one configuration hands on to the next, by name.
struct LivingState {
    Living<upstream::Lane> lanes;
    proxy::LivingGuards guards;
    ListenerIdBook listener_ids;
};

struct Configuration {
    std::unique_ptr<config::Document> document;  // Positions point into it.
    GatewaySettings gateway;
    std::vector<ListenerSettings> listeners;
    discovery::Plan discovery;
    std::shared_ptr<const proxy::Snapshot> snapshot;
};

// Reads and checks everything, certificates and server files included. It binds nothing, contacts nobody and
// changes nothing that runs. Nothing if there is an error, all of which are in `diagnostics`.
std::optional<Configuration> load_configuration(const std::string& path, LivingState& living,
                                                config::Diagnostics& diagnostics);

}  // namespace gatehouse::server
