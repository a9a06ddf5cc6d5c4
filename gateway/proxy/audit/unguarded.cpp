#include "proxy/audit/unguarded.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <deque>

#include "proxy/audit/guard.hpp"
#include "proxy/audit/imagined_request.hpp"
#include "proxy/audit/pattern_index.hpp"
#include "proxy/audit/way_in.hpp"
#include "routing/examples.hpp"

namespace gatehouse::proxy {
namespace {

constexpr std::size_t most_complaints = 100;

std::vector<std::string> hosts_of(const Choice& choice) {
    std::vector<std::string> hosts = choice.route->matcher.hosts;
    if (choice.claim != nullptr) std::ranges::copy(choice.claim->matcher.hosts, std::back_inserter(hosts));
    return hosts;
}

// Paths at the backend that both ways may lead to.
std::vector<std::string> shared_backend_paths(const WayIn& a, const WayIn& b) {
    std::vector<std::string> shared = routing::example_paths(a.backend_paths, b.backend_paths);
    // The outline of a rewrite has lost what its route asks of each part.
    for (const WayIn* const way : {&a, &b}) {
        if (shared.empty() || !way->edits->new_path()) continue;
        std::vector<std::string> own = routing::example_paths(way->paths, way->paths);
        if (way->edits->regex()) std::ranges::copy(way->edits->regex()->samples(), std::back_inserter(own));
        for (const std::string& path : own) {
            if (auto there = way->backend_path(path)) shared.push_back(std::move(*there));
        }
    }
    return shared;
}

class GuardAudit {
public:
    GuardAudit(const Routes& routes, const std::vector<AuditedListener>& listeners,
               const discovery::Locations& locations)
        : routes_{routes}, listeners_{listeners} {
        for (const auto& route : routes.all) {
            const auto* const claim = std::get_if<Claim>(&route->target);
            if (claim == nullptr) add(*route, nullptr, locations);
            if (claim == nullptr || !claim->routes) continue;
            for (const auto& inner : claim->routes->all) add(*inner, route.get(), locations);
        }
        for (const WayIn& way : ways_) {
            if (way.through != WayIn::Through::target) continue;
            for (const AccessGuard& guard : guards_of(way.matched, *way.serving, listeners_))
                note_guarded(way, guard);
            any_refusal_beside(way, [&](const AccessGuard& refusal) {
                if (auto shielded =
                        is_kept_from(way, refusal) ? way.within(*refusal.refusal.pattern) : std::nullopt)
                    note_guarded(*shielded, refusal);
                return false;
            });
        }
    }

    GuardReport take_report() {
        std::array<std::size_t, 2> counts{};
        for (auto next = ways_.begin(); next != ways_.end() && counts[0] < most_complaints;) {
            found_.reset();
            for (const Route* const route = next->matched.route;
                 next != ways_.end() && next->matched.route == route; ++next)
                look_for_a_way_round(*next);
            if (found_ && counts.at(found_->has_other_guards ? 1 : 0)++ < most_complaints)
                report_.ways_round.push_back(*found_);
        }
        return std::move(report_);
    }

private:
    struct Guarded {
        WayIn way;
        AccessGuard guard;
    };
    // By the guard's identity, and then by the shape of the paths at the backend.
    using GuardedHere = std::map<std::string, std::map<std::string, std::vector<Guarded>>>;
    using Test = std::function<bool(const ImaginedRequest&, const AuditedListener&)>;

    void add(const Route& route, const Route* claim, const discovery::Locations& locations) {
        std::ranges::move(WayIn::of(route, claim, locations), std::back_inserter(ways_));
        if (!route.refuses_all()) return;
        for (const routing::Pattern& pattern : route.matcher.patterns)
            refusals_[pattern].push_back(AccessGuard::of_refusal({&route, &pattern, claim}));
    }

    // Of many routes that guard the same paths alike, a few say it all.
    void note_guarded(const WayIn& way, const AccessGuard& guard) {
        constexpr std::size_t most_alike = 4;
        report_.guarded_lanes.insert(way.lane.get());
        for (const std::string& location : way.locations) {
            std::vector<Guarded>& alike =
                guarded_[location][way.backend_paths][guard.identity][way.backend_paths.shape()];
            if (alike.size() < most_alike) alike.push_back({way, guard});
        }
    }

    // An app's refusals are about its own routes.
    template <typename Visit>
    bool any_refusal_beside(const WayIn& way, Visit visit) const {
        return refusals_.any_beside(way.paths, [&](const AccessGuards& some) {
            return std::ranges::any_of(some, [&](const AccessGuard& each) {
                return (each.refusal.claim == nullptr || each.refusal.claim == way.matched.claim) &&
                       visit(each);
            });
        });
    }

    bool is_kept_from(const WayIn& way, const AccessGuard& guard) const {
        return std::ranges::any_of(routing::example_paths(way.paths, *guard.refusal.pattern),
                                   [&](const std::string& path) {
                                       return any_request(guard.refusal, way.matched, path,
                                                          [](const auto&, const auto&) { return true; });
                                   });
    }

    // Calls `test` with requests for `path` that `winner` wins, until it returns true. Apart from their path,
    // they are also for `other`, if that has a route.
    bool any_request(const Choice& winner, const Choice& other, const std::string& path,
                     const Test& test) const {
        static const std::vector<std::string> any_method{"GET",    "POST",    "PUT",     "PATCH",
                                                         "DELETE", "OPTIONS", "PROPFIND"};
        const routing::Matcher& own = winner.route->matcher;
        const routing::Matcher& also = (other.route == nullptr ? winner : other).route->matcher;
        routing::Matcher aim{.conditions = own.conditions};
        for (const routing::Condition& condition : also.conditions) {
            if (std::ranges::any_of(own.conditions,
                                    [&](const auto& each) { return each.excludes(condition); }))
                return false;
            aim.conditions.push_back(condition);
        }
        const std::vector<std::string> others_hosts =
            other.route == nullptr ? std::vector<std::string>{} : hosts_of(other);
        std::vector<std::string> hosts = hosts_of(winner);
        std::ranges::copy(others_hosts, std::back_inserter(hosts));
        if (hosts.empty()) hosts.emplace_back();
        std::erase_if(hosts, [&](const std::string& host) {
            return !others_hosts.empty() && std::ranges::none_of(others_hosts, [&](const std::string& each) {
                return routing::covers(each, host);
            });
        });

        for (const AuditedListener& listener : listeners_) {
            aim.listeners = {listener.id};
            if (!also.is_satisfied_whenever(aim)) continue;
            for (const std::string& host : hosts) {
                for (const std::string& method : !own.methods.empty()    ? own.methods
                                                 : !also.methods.empty() ? also.methods
                                                                         : any_method) {
                    const ImaginedRequest request{path, method, host};
                    if (also.takes_method(method) && winner_of(request, aim) == winner.route &&
                        test(request, listener))
                        return true;
                }
            }
        }
        return false;
    }

    const Route* winner_of(const ImaginedRequest& request, const routing::Matcher& aim) const {
        const Route* const route = request.winner(routes_, aim);
        const auto* const claim = route == nullptr ? nullptr : std::get_if<Claim>(&route->target);
        return claim != nullptr && claim->routes ? request.winner(*claim->routes, aim) : route;
    }

    // Each of the following returns whether the search for this route can end.

    bool look_for_a_way_round(const WayIn& open) {
        if (open.matched.route->is_public || open.serving->is_public || (found_ && !found_->has_other_guards))
            return true;
        own_guards_ = guards_of(open.matched, *open.serving, listeners_);
        if (any_refusal_beside(open, [&](const AccessGuard& refusal) { return outranks(open, refusal); }) ||
            reaches_what_is_guarded(open, nullptr))
            return true;
        for (const AccessGuard& guard : own_guards_) {
            if (guard.filter == nullptr) continue;
            for (const routing::Pattern& pattern : guard.filter->except_paths()) {
                const auto excepted = open.within(pattern);
                if (excepted && reaches_what_is_guarded(*excepted, &guard)) return true;
            }
        }
        return false;
    }

    bool outranks(const WayIn& open, const AccessGuard& guard) {
        const Choice& refusal = guard.refusal;
        // A guarded route within a refusal is the usual way to let only some in.
        if (open.through != WayIn::Through::target || is_catch_all_for(refusal, open.matched, open.paths) ||
            (!own_guards_.empty() && covers(*refusal.pattern, open.paths)))
            return false;
        return std::ranges::any_of(routing::example_paths(open.paths, *refusal.pattern),
                                   [&](const std::string& path) {
                                       return gets_round(open, guard, path, "outranks " + guard.description,
                                                         R"(give that route a higher "priority")");
                                   });
    }

    // `excepted` is a guard of its own that does not apply to these paths. That is as good as `public`,
    // unless it opens all that another route guards.
    bool reaches_what_is_guarded(const WayIn& open, const AccessGuard* excepted) {
        const auto reaches_any = [&](const GuardedHere& here) {
            for (const auto& [identity, by_shape] : here) {
                const bool has_it = std::ranges::count(own_guards_, identity, &AccessGuard::identity) > 0;
                if (excepted == nullptr ? has_it : identity != excepted->identity) continue;
                for (const auto& [shape, alike] : by_shape) {
                    if (excepted != nullptr && !covers(open.backend_paths, alike.front().way.backend_paths))
                        continue;
                    if (std::ranges::any_of(alike, [&](const Guarded& each) { return reaches(open, each); }))
                        return true;
                }
            }
            return false;
        };
        return std::ranges::any_of(open.locations, [&](const std::string& location) {
            const auto index = guarded_.find(location);
            return index != guarded_.end() && index->second.any_beside(open.backend_paths, reaches_any);
        });
    }

    bool reaches(const WayIn& open, const Guarded& guarded) {
        const AccessGuard& guard = guarded.guard;
        const bool is_refusal = guard.refusal.route != nullptr;
        const std::string_view subject = open.through == WayIn::Through::target     ? ""
                                         : open.through == WayIn::Through::fallback ? "its fallback "
                                                                                    : "its mirror ";
        const std::string deed =
            is_refusal
                ? fmt::format("gets round {}, since {}reaches the same place in {}", guard.description,
                              subject.empty() ? "it " : subject, open.target)
                : fmt::format(R"(lacks {} of the route "{}", yet {}reaches the same place in {})",
                              guard.description, guarded.way.matched.route->name(), subject, open.target);
        const std::string_view remedy = is_refusal ? "refuse that path too" : "give it that guard";

        for (const std::string& there : shared_backend_paths(open, guarded.way)) {
            const std::vector<std::string> guarded_paths = guarded.way.paths_to(there);
            for (const std::string& path : guarded_paths.empty() ? guarded_paths : open.paths_to(there)) {
                if (is_refusal && ImaginedRequest{path}.is_for(*guard.refusal.pattern)) continue;
                const auto is_guarded = [&](const std::string& other) {
                    return is_meant_to_be_guarded(guarded, other, other == path);
                };
                if (std::ranges::any_of(guarded_paths, is_guarded) &&
                    gets_round(open, guard, path, deed, remedy))
                    return true;
            }
        }
        return false;
    }

    // The open route may outrank the guarded one for the very same path.
    bool is_meant_to_be_guarded(const Guarded& guarded, const std::string& path,
                                bool may_be_outranked) const {
        const AccessGuard& guard = guarded.guard;
        if (guard.filter != nullptr && !guard.filter->applies_to(ImaginedRequest{path}.get())) return false;
        const auto any = [](const auto&, const auto&) { return true; };
        if (guard.refusal.route != nullptr) return any_request(guard.refusal, {}, path, any);
        return may_be_outranked || any_request(guarded.way.matched, {}, path, any);
    }

    bool gets_round(const WayIn& open, const AccessGuard& guard, const std::string& path,
                    std::string_view deed, std::string_view remedy) {
        const auto is_always_there = [](const AccessGuard& own) {
            return own.filter == nullptr || own.filter->except_paths().empty();
        };
        return any_request(
            open.matched, guard.refusal, path,
            [&](const ImaginedRequest& request, const AuditedListener& listener) {
                AccessGuards passed = own_guards_;
                std::erase_if(passed, [&](const AccessGuard& own) {
                    return own.filter != nullptr && !own.filter->applies_to(request.get());
                });
                if (listener.requires_certificate) passed.push_back(AccessGuard::of_certificate());
                if (std::ranges::count(passed, guard.identity, &AccessGuard::identity) > 0) return false;

                const bool needs_listener =
                    listeners_.size() > 1 && (guard.identity == AccessGuard::of_certificate().identity ||
                                              &listener != &listeners_.front());
                if (!found_ || passed.empty())
                    found_ = {open.matched, !passed.empty(),
                              fmt::format("{}, as with {}{}; {}{}", deed, request.text(),
                                          needs_listener ? " on the listener " + listener.name : "", remedy,
                                          passed.empty() ? ", or say public = true"
                                                         : ", unless its own guards are enough")};
                return passed.empty() || std::ranges::any_of(own_guards_, is_always_there);
            });
    }

    const Routes& routes_;
    const std::vector<AuditedListener>& listeners_;
    std::deque<WayIn> ways_;  // A route's are together.
    PatternIndex<AccessGuards> refusals_;
    std::map<std::string, PatternIndex<GuardedHere>> guarded_;  // By location.
    GuardReport report_;

    // About the route that is being looked at.
    AccessGuards own_guards_;
    std::optional<WayRound> found_;
};

}  // namespace

GuardReport audit_guards(const Routes& routes, const std::vector<AuditedListener>& listeners,
                         const discovery::Locations& locations) {
    return GuardAudit{routes, listeners, locations}.take_report();
}

}  // namespace gatehouse::proxy
