#pragma once

#include "server/listeners/listeners.hpp"
#include "server/logs.hpp"
#include "setup/assembly.hpp"

namespace gatehouse::server {

// All that can fail in a start or a reload has been done, and nothing that runs has been touched.
struct PreparedConfig {
    std::unique_ptr<PendingFiles> files;
    setup::Configuration configuration;
    Listeners listeners;
    Logs::Outputs log_outputs;
    setup::Assembly assembly;
    config::Diagnostics of_apps;
};

// What a reload starts from.
struct RunningConfig {
    const setup::GatewaySettings& gateway;
    const setup::Apps& apps;
    std::vector<Listener> listeners;
};

// `running` is null at a start. Nothing if there is an error in `diagnostics`.
std::optional<PreparedConfig> prepare_config(const std::string& path, const RunningConfig* running,
                                             const Handover& handover, setup::LivingState& living,
                                             config::Diagnostics& diagnostics);

}  // namespace gatehouse::server
