#pragma once

#include "server/control/command.hpp"
#include "server/control/overrides.hpp"

namespace gatehouse::server {

// Does `drain`, `undrain`, `breaker` or `log-level` to `overrides`, puts them in force, and returns the
// report.
boost::json::object change_overrides(const Command& command, Overrides& overrides,
                                     const route::Routes& routes, discovery::Discovery& discovery,
                                     TimePoint now);

}  // namespace gatehouse::server
