#pragma once

#include "admin/exposition.hpp"
#include "admin/overview.hpp"

namespace gatehouse::admin {

// Appends the next piece of a page, and returns whether there is more.
using PageSource = std::function<bool(std::string& out)>;

// The body of /metrics. Both outlive it.
PageSource metrics_of(DaemonView& subject, const std::uint64_t& admin_drops);

}  // namespace gatehouse::admin
