#pragma once

#include <limits>
#include <variant>
#include <vector>

#include "proxy/forward.hpp"
#include "proxy/own_response.hpp"
#include "routing/table.hpp"

namespace gatehouse::proxy {

struct Route {
    routing::Matcher matcher;
    std::variant<Forward, Respond, Redirect> target;

    HeaderEdits response_headers;
    std::uint64_t max_body = std::numeric_limits<std::uint64_t>::max();
    Duration idle_timeout = 5min;

    const Route* fallback = nullptr;
    // From [defaults.routes], which does not hold when this is itself a fallback.
    bool inherits_fallback = false;

    const std::string& name() const { return matcher.name; }
};

struct Resending {
    bool is_forbidden;
    bool has_whole_body;
};

// Whether `fallback` may serve a request for which another route has failed.
bool can_stand_in(const Route& fallback, std::string_view method, Resending resending);

// What [auto_routes] makes of each service.
struct AutomaticRoutes {
    std::string prefix;
    Route model;
};

struct Routes {
    std::vector<std::shared_ptr<const Route>> all;  // With the fallback of each.
    routing::Table table;
    std::optional<AutomaticRoutes> automatic;

    void build_table(const routing::Table::OnTwins& on_twins);
    // Puts its limits in force, also for requests that came under earlier routes.
    void configure_bulkheads() const;
};

}  // namespace gatehouse::proxy
