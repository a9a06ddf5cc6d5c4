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
    bool inherits_fallback =
        false;  // From [defaults.routes], which does not hold when this is itself a fallback.

    const std::string& name() const { return matcher.name; }
};

struct Resending {
    bool is_forbidden;
    bool has_whole_body;
};

// Whether `fallback` may serve a request for which another route has failed.
bool can_stand_in(const Route& fallback, std::string_view method, Resending resending);

// They point at each other, so they may be moved as a whole but never copied.
struct Routes {
    std::vector<Route> all;
    routing::Table table;
};

}  // namespace gatehouse::proxy
