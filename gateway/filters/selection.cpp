#include "filters/selection.hpp"

namespace gatehouse::filters {

Filters select_filters(Filters defaults, const std::vector<config::Setting>& skipped,
                       const std::vector<config::Setting>& named, const FilterFinder& find) {
    Filters chosen = std::move(defaults);
    for (const config::Setting& name : skipped) {
        if (const auto filter = find(name); filter && std::erase(chosen, filter) == 0)
            name.error(name.quoted() + " is not among the filters of this file's [defaults.routes]");
    }
    for (const config::Setting& name : named) {
        if (auto filter = find(name); filter && std::ranges::count(chosen, filter) == 0)
            chosen.push_back(std::move(filter));
    }
    return chosen;
}

}  // namespace gatehouse::filters
