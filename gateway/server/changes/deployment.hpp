#pragma once

#include "server/changes/config_manager.hpp"

namespace gatehouse::server {

// The commands `deploy` and `undeploy`. Each stores its change before it is put into force, or is refused and
// changes nothing.
void deploy(const Command& command, ConfigManager& running, setup::LivingState& living, net::Loop& loop);
void undeploy(const Command& command, ConfigManager& running, net::Loop& loop);

}  // namespace gatehouse::server
