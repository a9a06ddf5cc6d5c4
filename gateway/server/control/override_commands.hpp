#pragma once

#include "server/control/command.hpp"
#include "server/control/overrides.hpp"

namespace gatehouse::server {

// Does `drain`, `undrain`, `breaker` or `log-level` to `overrides`, and returns the report. It is yet to be
// put in force.
boost::json::object change_overrides(const Command& command, Overrides& overrides,
                                     const route::Routes& routes, const discovery::Discovery& discovery,
                                     TimePoint now);

}  // namespace gatehouse::server
