#pragma once

#include <variant>

#include "proxy/route.hpp"

namespace gatehouse::proxy {

// A request's route, or else what the gateway does without one.
using Dispatch = std::variant<Choice, Failure, OwnResponse>;

Dispatch dispatch(const Request& request);

}  // namespace gatehouse::proxy
