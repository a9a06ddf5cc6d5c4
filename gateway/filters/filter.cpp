#include "filters/filter.hpp"

#include "routing/lenient_readings.hpp"

namespace gatehouse::filters {

Filter::Filter(std::string own_name, config::Section& section, Role own_role)
    : name{std::move(own_name)}, role{own_role} {
    for (const config::Setting& item :
         section.items({"except_paths", "Patterns of the paths that skip the filter"})) {
        if (auto pattern = item.parsed_literally(routing::Pattern::parse))
            except_paths_.push_back(std::move(*pattern));
    }
}

// A path is excepted only if it is in every way that a backend might read it.
bool Filter::applies_to(const routing::Request& request) const {
    const auto is_excepted = [&](const routing::Path& path) {
        return std::ranges::any_of(except_paths_,
                                   [&](const routing::Pattern& each) { return each.matches(path); });
    };
    if (!is_excepted(request.path)) return true;
    const auto is_excepted_as = [&](std::string_view reading) {
        const auto path = routing::Path::parse(reading, *request.arena);
        return path && is_excepted(*path);
    };
    // A pattern such as "/**/*.css" excepts paths for their suffix.
    const auto is_excepted_leniently = [&](const routing::Reading& reading) {
        return !reading.climbs && (reading.lacks_suffix || is_excepted(reading.path));
    };
    return !std::ranges::all_of(routing::other_readings(request.path.sent, *request.arena), is_excepted_as) ||
           !std::ranges::all_of(routing::lenient_readings(request.path, *request.arena),
                                is_excepted_leniently);
}

}  // namespace gatehouse::filters
