#include "proxy/audit/unguarded.hpp"

#include <fmt/core.h>

#include <set>

#include "proxy/audit/imagined_request.hpp"
#include "routing/examples.hpp"

namespace gatehouse::proxy {
namespace {

using routing::Pattern;

struct Entrance {
    const Route& route;
    const Pattern& pattern;
    Reach reach;  // Its own, or a fallback's.
};

// The paths through `to` that reach the backend as `example` does through `from`. The candidates are each
// beginning of one of its own paths, joined to each ending of the backend's.
std::vector<std::string> same_place_through(const Entrance& to, const Entrance& from,
                                            const std::string& example) {
    const auto wanted = ImaginedRequest{example}.backend_path(from.reach, from.pattern);
    const auto own = routing::example_path(to.pattern);
    std::vector<std::string> paths;
    if (!wanted || !own) return paths;
    const std::string beginnings = *own + '/';
    const std::string endings = *wanted + '/';
    for (std::size_t length = 0; length != std::string::npos; length = beginnings.find('/', length + 1)) {
        for (std::size_t start = 0; start != std::string::npos; start = endings.find('/', start + 1)) {
            std::string path = beginnings.substr(0, length) + wanted->substr(start);
            if (path.empty()) path = "/";
            if (ImaginedRequest{path}.backend_path(to.reach, to.pattern) == wanted)
                paths.push_back(std::move(path));
        }
    }
    return paths;
}

// Pairs of a path through `open` and the path through `guarded` that it stands for.
std::vector<std::pair<std::string, std::string>> ways_round(const Entrance& open, const Entrance& guarded) {
    const bool has_same_base = open.reach.base_path == guarded.reach.base_path;
    std::vector<std::pair<std::string, std::string>> ways;
    if (const auto shared =
            has_same_base ? routing::example_path(open.pattern, guarded.pattern) : std::nullopt)
        ways.emplace_back(*shared, *shared);
    if (has_same_base && open.reach.edits.is_empty() && guarded.reach.edits.is_empty()) return ways;

    if (const auto example = routing::example_path(guarded.pattern)) {
        for (const std::string& path : same_place_through(open, guarded, *example))
            ways.emplace_back(path, *example);
    }
    if (const auto example = routing::example_path(open.pattern)) {
        for (const std::string& path : same_place_through(guarded, open, *example))
            ways.emplace_back(*example, path);
    }
    return ways;
}

std::optional<std::string> request_round(const filters::Filter& guard, const Entrance& open,
                                         const Entrance& guarded, const Routes& routes) {
    std::optional<std::string> found;
    for (const auto& [path, guarded_path] : ways_round(open, guarded)) {
        const auto is_guarded = [&](const ImaginedRequest& request) {
            return request.winner(routes, guarded.route) == &guarded.route && guard.applies_to(request.get());
        };
        const auto gets_round = [&](const ImaginedRequest& request) {
            if (request.winner(routes, open.route) == &open.route) found = request.text();
            return found.has_value();
        };
        // The open route may outrank the guarded one for this very path.
        const bool is_meant_to_be_guarded = path == guarded_path
                                                ? guard.applies_to(ImaginedRequest{path}.get())
                                                : any_request_to(guarded.route, guarded_path, is_guarded);
        if (is_meant_to_be_guarded && any_request_to(open.route, path, gets_round)) break;
    }
    return found;
}

class GuardAudit {
public:
    explicit GuardAudit(const Routes& routes) : routes_{routes} {
        for (const auto& route : routes.all) {
            for (const auto& filter : route->filters) {
                if (filter->role != filters::Filter::Role::guard) continue;
                for (const std::string& place : places_of(*route))
                    guarded_[place][filter->name].push_back({route.get(), filter.get()});
            }
        }
    }

    std::optional<std::string> complaint_about(const Route& open) {
        std::set<std::string> passed;
        for (const Route* serving = &open; serving != nullptr; serving = serving->next_after(open)) {
            for (const auto& filter : serving->filters) passed.insert(filter->name);
            if (auto complaint = complaint_about(open, *serving, passed)) return complaint;
        }
        return std::nullopt;
    }

private:
    struct Guarded {
        const Route* route;
        const filters::Filter* guard;
    };

    static std::vector<std::string> places_of(const Route& route) {
        const auto reach = Reach::of(route);
        return reach ? reach->places : std::vector<std::string>{};
    }

    std::optional<std::string> complaint_about(const Route& open, const Route& serving,
                                               const std::set<std::string>& passed) {
        for (const std::string& place : places_of(serving)) {
            for (const auto& [name, guarded] : guarded_[place]) {
                if (passed.contains(name)) continue;
                for (const Guarded& each : guarded) {
                    const auto request = request_round_any_pattern(open, serving, each);
                    if (!request) continue;
                    return fmt::format(
                        R"(lacks the filter "{}" of the route "{}", yet {}reaches the same place in {}, )"
                        "as with {}; add the filter, or say public = true",
                        name, each.route->name(), &serving == &open ? "" : "its fallback ", place, *request);
                }
            }
        }
        return std::nullopt;
    }

    std::optional<std::string> request_round_any_pattern(const Route& open, const Route& serving,
                                                         const Guarded& guarded) const {
        for (const Pattern& own : open.matcher.patterns) {
            for (const Pattern& other : guarded.route->matcher.patterns) {
                if (auto request =
                        request_round(*guarded.guard, {open, own, *Reach::of(serving)},
                                      {*guarded.route, other, *Reach::of(*guarded.route)}, routes_))
                    return request;
            }
        }
        return std::nullopt;
    }

    const Routes& routes_;
    std::map<std::string, std::map<std::string, std::vector<Guarded>>> guarded_;  // By place and guard.
};

}  // namespace

void warn_of_unguarded_routes(config::Section& root, const Routes& routes) {
    GuardAudit audit{routes};
    const std::vector<config::Setting> entries = root.section("routes").entries();
    for (std::size_t index = 0; index < entries.size(); ++index) {
        const Route& route = *routes.all[index];
        if (const auto complaint = route.is_public ? std::nullopt : audit.complaint_about(route))
            entries[index].section().warning(*complaint);
    }
}

}  // namespace gatehouse::proxy
