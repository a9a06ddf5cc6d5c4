#pragma once

#include "setup/dry_run/dry_run.hpp"

namespace gatehouse::review {

struct NearMiss {
    const route::Route* route;
    std::string reason;
};

// The routes that did not get the request although its path fits, or nearly fits. The nearest come first.
std::vector<NearMiss> near_misses(const setup::DryRun& dry_run);

}  // namespace gatehouse::review
