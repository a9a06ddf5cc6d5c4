#pragma once

#include <string>

#include "config/section.hpp"
#include "discovery/registry.hpp"

namespace gatehouse::discovery {

// Polls Eureka for its whole registry. While no node answers, the last good lists stay in use.
RegistryPlan plan_eureka(const std::string& name, config::Section& section);

}  // namespace gatehouse::discovery
