#pragma once

#include <variant>

#include "route/route.hpp"

namespace gatehouse::route {

// A request's route, or else what the gateway does without one.
using Dispatch = std::variant<RouteMatch, Failure, LocalReply>;

Dispatch dispatch(const Request& request, const Routes& routes);

// Why the route that has won may not have the request after all.
std::optional<Failure> objection_to(const RouteMatch& match, const Request& request, const Routes& routes);

// What follows the filters, with `body_size` bytes received so far.
Action serve(const Serving& serving, std::uint64_t body_size);

}  // namespace gatehouse::route
