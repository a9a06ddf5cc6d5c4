#include "review/diff/moves.hpp"

#include "route/audit/example_request.hpp"
#include "routing/examples.hpp"

namespace gatehouse::review {
namespace {

using route::ExampleRequest;
using route::Route;

constexpr Duration longest_search = 5s;

std::string conditions_of(const routing::Matcher& matcher) {
    std::string all = matcher.name + '\0' + matcher.shape();
    for (const std::string& host : matcher.hosts) all += '\n' + host;
    for (const routing::Pattern& pattern : matcher.patterns) all += '\n' + pattern.shape();
    return all;
}

std::string name_of_winner(const ExampleRequest& request, const Route& aim,
                           const setup::DryRunContext& context) {
    const Route* route = request.winner(*context.snapshot.routes, aim.matcher);
    if (const auto automatic = context.automatic_rival(request.get(), route))
        return automatic->all.front()->name();
    if (const auto* const claim = route == nullptr ? nullptr : route->target->claim())
        route = claim->routes != nullptr ? request.winner(*claim->routes, aim.matcher) : nullptr;
    return route == nullptr ? "" : route->name();
}

class MoveFinder {
public:
    MoveFinder(const setup::DryRunContext& before, const setup::DryRunContext& after)
        : before_{before}, after_{after} {}

    Moves find() {
        std::map<std::string, std::vector<const Route*>> by_conditions;
        for (const setup::DryRunContext* const context : {&before_, &after_})
            context->snapshot.routes->for_each(
                [&](const Route& route) { by_conditions[conditions_of(route.matcher)].push_back(&route); });
        for (const auto& [conditions, routes] : by_conditions) {
            if (routes.size() > 1) continue;
            try_overlap(*routes.front(), *routes.front());
            for (const auto& other : by_conditions) {
                if (is_out_of_time()) return found(false);
                try_overlap(*routes.front(), *other.second.front());
            }
        }
        return found(true);
    }

private:
    bool is_out_of_time() const { return std::chrono::steady_clock::now() > deadline_; }

    Moves found(bool is_complete) const {
        Moves moves{.is_complete = is_complete};
        for (const auto& [routes, example] : examples_)
            moves.all.push_back({routes.first, routes.second, example});
        return moves;
    }

    void try_overlap(const Route& changed, const Route& other) {
        for (const routing::Pattern& own : changed.matcher.patterns) {
            for (const routing::Pattern& others : other.matcher.patterns) {
                const auto path = routing::example_path(own, others);
                if (!path) continue;
                try_path(*path, changed);
                try_path(*path, other);
            }
        }
    }

    void try_path(const std::string& path, const Route& aim) {
        any_request_to(aim, path, [&](const ExampleRequest& request) {
            std::pair routes{name_of_winner(request, aim, before_), name_of_winner(request, aim, after_)};
            const bool has_conditions = !aim.matcher.conditions.empty() || !aim.matcher.listeners.empty();
            if (routes.first != routes.second)
                examples_.try_emplace(
                    std::move(routes),
                    request.text() + (has_conditions ? ", with the conditions of " + aim.name() : ""));
            return false;
        });
    }

    const setup::DryRunContext& before_;
    const setup::DryRunContext& after_;
    std::map<std::pair<std::string, std::string>, std::string> examples_;
    TimePoint deadline_ = std::chrono::steady_clock::now() + longest_search;
};

}  // namespace

Moves moves_between(const Inspection& before, const Inspection& after) {
    return MoveFinder{*before.dry_run_context, *after.dry_run_context}.find();
}

}  // namespace gatehouse::review
