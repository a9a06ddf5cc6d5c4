#pragma once

#include "discovery/automatic_services.hpp"
#include "route/snapshot.hpp"

namespace gatehouse::route {

// Reads `prefix`, which is literal. The result has no final slash.
std::string parse_path_prefix(config::Section& section);

// Reads `hide`.
std::shared_ptr<const std::vector<routing::Pattern>> parse_hidden_paths(config::Section& section);

// As yet without its limiters. Null if the name will not do in a path.
std::shared_ptr<Route> automatic_route(const AutomaticRoutes& automatic, const std::string& service,
                                       std::shared_ptr<upstream::ServerSet> server_set = nullptr);

// `written` with one more route for each of `services`, if it has [auto_routes].
std::shared_ptr<const Snapshot> with_automatic_routes(std::shared_ptr<const Snapshot> written,
                                                      const discovery::AutomaticServerSets& services,
                                                      LivingLimiters& limiters, std::size_t workers);

}  // namespace gatehouse::route
