#pragma once

// Which filters a route has.

#include <functional>

#include "filters/filter.hpp"

namespace gatehouse::filters {

// Null after a mistake.
using FilterFinder = std::function<std::shared_ptr<const Filter>(const config::Setting& name)>;

// `defaults` less those in `skip_filters`, and then those in `filters`, each once.
Filters select_filters(Filters defaults, const std::vector<config::Setting>& skipped,
                       const std::vector<config::Setting>& named, const FilterFinder& find);

}  // namespace gatehouse::filters
