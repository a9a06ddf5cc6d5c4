#pragma once

#include "config/setting.hpp"
#include "discovery/source.hpp"

namespace gatehouse::discovery {

// servers = ["10.0.0.1:8080", { address = "orders-2:8080", weight = 2, zone = "b", metadata = { v = "2" } }]
Listing parse_servers(const config::Setting& setting);

SourcePlan plan_static_source(Listing listing);

}  // namespace gatehouse::discovery
