#include "route/audit/idle_filters.hpp"

#include <fmt/core.h>

namespace gatehouse::route {
namespace {

bool is_left_unset(const http::Key& key, const filters::Filters& earlier) {
    return key.is_set_by_filters() &&
           std::ranges::none_of(earlier, [&](const auto& filter) { return filter->may_set(key.name); });
}

void warn_of_idle_filters_on(const Route& route, const config::Section& section, filters::Filters earlier) {
    int caches = 0;
    for (const auto& filter : route.filters) {
        if (const auto key = filter->key(); key && is_left_unset(*key, earlier))
            section.warning(fmt::format(R"(has no filter before "{}" that sets {}, so it limits by address)",
                                        filter->name, key->text()));
        if (filter->role == filters::Filter::Role::cache && ++caches == 2)
            section.warning("has several caches, of which only the last is used");
        earlier.push_back(filter);
    }
    const auto* const forward = route.target->forward();
    if (forward == nullptr) return;
    forward->request_headers.for_each_filled([&](const NamedTemplate& field) {
        for (const http::Key& key : field.keys) {
            if (is_left_unset(key, earlier))
                section.warning(fmt::format("uses {}, which none of its filters sets", key.text()));
        }
    });
}

}  // namespace

void warn_of_idle_filters(config::Section& root, const Routes& routes, const filters::Filters& inherited) {
    const std::vector<config::Setting> entries = root.section("routes").entries();
    for (std::size_t index = 0; index < entries.size(); ++index) {
        // A fallback also has what the failed route's filters have set.
        const Route& route = *routes.all[index];
        if (!route.matcher.patterns.empty())
            warn_of_idle_filters_on(route, entries[index].section(), inherited);
    }
}

}  // namespace gatehouse::route
