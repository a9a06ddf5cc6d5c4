#pragma once

#include "config/setting.hpp"
#include "discovery/source.hpp"

namespace gatehouse::discovery {

// file = "orders.toml", which holds `servers = [...]` and is watched. It must be sound when the
// configuration loads; after that, a version with a mistake is logged and leaves the last good list.
SourcePlan plan_file_source(const config::Setting& setting);

}  // namespace gatehouse::discovery
