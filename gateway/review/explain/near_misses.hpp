#pragma once

#include "server/dry_run/dry_run.hpp"

namespace gatehouse::review {

struct NearMiss {
    const proxy::Route* route;
    std::string reason;
};

// The routes that did not get the request although its path fits, or nearly fits. The nearest come first.
std::vector<NearMiss> near_misses(const server::DryRun& dry_run);

}  // namespace gatehouse::review
