#pragma once

#include "admin/recent.hpp"

namespace gatehouse::admin {

// One round of /hystrix.stream: a ping, and an event for each route that forwards and has had a request.
std::string hystrix_events(const route::Snapshot& snapshot, const Recent& recent);

}  // namespace gatehouse::admin
