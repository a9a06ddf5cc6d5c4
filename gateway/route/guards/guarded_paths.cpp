#include "route/guards/guarded_paths.hpp"

#include "net/tls/client_certificate.hpp"
#include "routing/lenient_readings.hpp"

namespace gatehouse::route {
namespace {

bool keeps_suffix(const RouteMatch& match, const routing::Path& path, const routing::Reading& reading) {
    const bool is_of_the_last_segment = reading.path.segments.size() == path.segments.size();
    return match.pattern->ends_in_a_name() ||
           (match.route->is_public && is_of_the_last_segment && match.pattern->ends_in_a_suffix());
}

}  // namespace

bool GuardedPaths::Entry::is_passed_by(const routing::Request& request, const RequestEdits& way) const {
    if (filter != nullptr)
        return way.matched().is_checked_by(filter, request) || way.serving().is_checked_by(filter, request);
    if (condition) return condition->holds(request);
    return is_certificate && std::ranges::count(request.variables, net::client_certificate_variables.front(),
                                                &net::Variable::name) > 0;
}

void GuardedPaths::add(const std::string& location, const routing::Pattern& at_backend,
                       const AccessGuard& guard) {
    AtLocation& here = by_location_[location];
    here.entries[at_backend].push_back(
        {at_backend, guard.filter,
         guard.condition == nullptr ? std::nullopt : std::optional{*guard.condition},
         guard.identity == AccessGuard::certificate});
    here.has_capitals = here.has_capitals || at_backend.has_capitals();
}

void GuardedPaths::add_server_sets(const discovery::Locations& locations) {
    for (const auto& [server_set, names] : locations) {
        for (const std::string& name : names) {
            if (const auto here = by_location_.find(name); here != by_location_.end())
                by_server_set_[server_set].push_back(&here->second);
        }
    }
}

bool GuardedPaths::look_at(std::string_view backend_path, const routing::Request& request,
                           const RequestEdits& way) const {
    std::optional<routing::Path> path;
    std::span<const routing::Reading> readings;
    const auto is_at_risk = [&](const AtLocation* here) {
        const auto meets_a_guard = [&](const routing::Reading& reading) {
            if (reading.lacks_suffix && keeps_suffix(way.serving(), *path, reading)) return false;
            return reading.climbs ||
                   here->entries.any_matching(reading.path, [&](const std::vector<Entry>& some) {
                       return std::ranges::any_of(some, [&](const Entry& each) {
                           return each.pattern.matches(reading.path) && !each.pattern.matches(*path) &&
                                  !each.is_passed_by(request, way);
                       });
                   });
        };
        return std::ranges::any_of(readings, meets_a_guard) ||
               ((here->has_capitals || has_capitals(*path)) &&
                meets_a_guard({{.segments = path->segments, .ignores_case = true}}));
    };
    const auto leads_to_risk = [&](const std::shared_ptr<upstream::ServerSet>& server_set) {
        const auto known = by_server_set_.find(server_set.get());
        if (known == by_server_set_.end()) return false;
        if (!path) {
            path = routing::Path::parse(backend_path, *request.arena).value_or(routing::Path{});
            readings = lenient_readings(*path, *request.arena);
        }
        return std::ranges::any_of(known->second, is_at_risk);
    };
    const Forward& forward = way.forward();
    return std::ranges::any_of(forward.arms, leads_to_risk, &Arm::server_set) ||
           (forward.mirror && leads_to_risk(forward.mirror->server_set));
}

}  // namespace gatehouse::route
