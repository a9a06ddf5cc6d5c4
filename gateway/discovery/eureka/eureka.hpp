#pragma once

#include "discovery/plan.hpp"

namespace gatehouse::discovery::eureka {

// Polls Eureka for deltas, and for its whole registry when they will not do.
RegistryPlan plan_registry(const std::string& name, config::Section& section, const Identity& gateway);

}  // namespace gatehouse::discovery::eureka
