#include <fmt/core.h>

#include "migrate/draft/finish.hpp"
#include "proxy/audit/imagined_request.hpp"
#include "routing/examples.hpp"

namespace gatehouse::migrate {
namespace {

using routing::Matcher;
using routing::Pattern;

// Two regular expressions are taken to have a match in common.
bool may_share_a_segment(const Pattern::Part& a, const Pattern::Part& b) {
    if (a.kind != Pattern::Kind::literal)
        return b.kind != Pattern::Kind::literal || may_share_a_segment(b, a);
    return b.expression ? b.expression->matches(a.text)
                        : b.kind != Pattern::Kind::literal || a.text == b.text;
}

// From both ends up to a **. What lies between two of those is not compared.
bool may_share_a_path(const Pattern& first, const Pattern& second) {
    std::span a{first.parts()};
    std::span b{second.parts()};
    const auto stretches = [](const Pattern::Part& part) { return part.kind == Pattern::Kind::any_segments; };
    for (; !a.empty() && !b.empty() && !stretches(a.front()) && !stretches(b.front());
         a = a.subspan(1), b = b.subspan(1)) {
        if (!may_share_a_segment(a.front(), b.front())) return false;
    }
    for (; !a.empty() && !b.empty() && !stretches(a.back()) && !stretches(b.back());
         a = a.first(a.size() - 1), b = b.first(b.size() - 1)) {
        if (!may_share_a_segment(a.back(), b.back())) return false;
    }
    return (!a.empty() && !b.empty()) || std::ranges::all_of(a.empty() ? b : a, stretches);
}

// A route's matcher, once for each of its hosts and patterns.
struct Contender {
    DraftRoute* route;
    std::vector<Matcher> parts;
};

Contender contender_of(DraftRoute& route, const Matcher& matcher) {
    Contender contender{&route};
    for (std::size_t host = 0; host < std::max<std::size_t>(matcher.hosts.size(), 1); ++host) {
        for (const Pattern& pattern : matcher.patterns) {
            Matcher& part = contender.parts.emplace_back(
                Matcher{.patterns = {pattern}, .methods = matcher.methods, .conditions = matcher.conditions});
            if (!matcher.hosts.empty()) part.hosts = {matcher.hosts[host]};
        }
    }
    return contender;
}

bool has_all_hosts_of(const Matcher& a, const Matcher& b) {
    return a.hosts.empty() || (!b.hosts.empty() && routing::covers(a.hosts[0], b.hosts[0]));
}

bool may_share_a_request(const Matcher& a, const Matcher& b) {
    return may_share_a_path(a.patterns[0], b.patterns[0]) &&
           (has_all_hosts_of(a, b) || has_all_hosts_of(b, a)) &&
           (a.methods.empty() || std::ranges::any_of(a.methods, [&](const std::string& method) {
                return b.takes_method(method);
            }));
}

bool takes_all_of(const Matcher& a, const Matcher& b) {
    return covers(a.patterns[0], b.patterns[0]) && has_all_hosts_of(a, b) && a.is_satisfied_whenever(b) &&
           (a.methods.empty() || (!b.methods.empty() && std::ranges::includes(a.methods, b.methods)));
}

// The table itself is asked. A tie goes to `later`, so that nothing hangs on the routes' names.
bool wins_unaided(const Matcher& earlier, const Matcher& later) {
    const auto path = routing::example_path(earlier.patterns[0], later.patterns[0]);
    if (!path) return false;
    const Matcher& narrower = has_all_hosts_of(earlier, later) ? later : earlier;
    const proxy::ImaginedRequest request{*path, "GET", narrower.hosts.empty() ? "" : narrower.hosts[0]};
    const routing::Table table{{&later, &earlier}, [](std::size_t, std::size_t) {}};
    const std::vector<routing::Table::Match> ranking = table.candidates(request.get());
    return ranking.size() == 2 && ranking.front().route == 1;
}

// A word in the place of the service's name is taken not to be one. Those that are have written routes.
bool names_no_service(const Pattern& written, const Pattern& automatic) {
    const std::size_t place = automatic.prefix_length();
    return place < written.parts().size() && written.parts()[place].kind == Pattern::Kind::literal &&
           (written.prefix_length() > place || written.parts().front().kind == Pattern::Kind::literal);
}

// How much higher the earlier one's priority must be. Nothing if no request could go to both.
std::optional<int> lead_needed(const Contender& earlier, const Contender& later) {
    const bool is_automatic = earlier.route->role != later.route->role;
    std::optional<int> lead;
    for (const Matcher& a : earlier.parts) {
        for (const Matcher& b : later.parts) {
            if (earlier.route->role == DraftRoute::Role::automatic &&
                names_no_service(b.patterns[0], a.patterns[0]))
                continue;
            if (lead != 1 && may_share_a_request(a, b)) lead = !is_automatic && wins_unaided(a, b) ? 0 : 1;
        }
    }
    return lead;
}

// An earlier route that has a hand in taking all of its requests, if they do.
const DraftRoute* hider_of(const Contender& later, const std::vector<Contender>& earlier) {
    const DraftRoute* hider = nullptr;
    for (const Matcher& part : later.parts) {
        const auto taker = std::ranges::find_if(earlier, [&](const Contender& each) {
            return each.route->role == DraftRoute::Role::written && !each.route->is_widened &&
                   std::ranges::any_of(each.parts,
                                       [&](const Matcher& own) { return takes_all_of(own, part); });
        });
        if (taker == earlier.end()) return nullptr;
        hider = taker->route;
    }
    return hider;
}

std::vector<Contender> reachable_contenders(Draft& draft, const proxy::Routes& loaded) {
    std::map<std::string, const Matcher*> matchers;
    for (const auto& route : loaded.all) matchers[route->name()] = &route->matcher;
    std::vector<Contender> contenders;
    draft.routes.remove_if([&](DraftRoute& route) {
        route.keys.erase("priority");
        if (route.role == DraftRoute::Role::automatic && loaded.automatic)
            contenders.push_back(
                contender_of(route, {.patterns = {*Pattern::parse(loaded.automatic->prefix + "/*/**")}}));
        if (route.role != DraftRoute::Role::written) return false;

        Contender contender = contender_of(route, *matchers.at(route.name));
        const DraftRoute* const hider = hider_of(contender, contenders);
        if (hider == nullptr) {
            contenders.push_back(std::move(contender));
        } else {
            route.source.left_out(fmt::format(
                R"(no request ever reached this route, since "{}" comes first; move it up and import again if it should serve)",
                hider->name));
        }
        return hider != nullptr;
    });
    return contenders;
}

struct Precedence {
    std::size_t earlier;
    std::size_t later;
    int lead;
};

// Automatic routes rank below all others unless they have a priority, so they need one only above another.
std::vector<Precedence> precedences_among(const std::vector<Contender>& contenders) {
    std::vector<Precedence> precedences;
    for (std::size_t earlier = 0; earlier < contenders.size(); ++earlier) {
        for (std::size_t later = earlier + 1; later < contenders.size(); ++later) {
            if (const auto lead = lead_needed(contenders[earlier], contenders[later]))
                precedences.push_back({earlier, later, *lead});
        }
    }
    const auto is_automatic = [&](std::size_t index) {
        return contenders[index].route->role == DraftRoute::Role::automatic;
    };
    if (std::ranges::none_of(precedences, is_automatic, &Precedence::earlier))
        std::erase_if(precedences, [&](const Precedence& each) { return is_automatic(each.later); });
    return precedences;
}

}  // namespace

void settle_order(Draft& draft, const server::Configuration& loaded) {
    const std::vector<Contender> contenders = reachable_contenders(draft, *loaded.site.routes);
    const std::vector<Precedence> precedences = precedences_among(contenders);

    // Either earlier routes are raised or later ones lowered, whichever touches fewer.
    std::vector<int> raised(contenders.size());
    std::vector<int> lowered(contenders.size());
    for (const Precedence& each : precedences)
        lowered[each.later] = std::min(lowered[each.later], lowered[each.earlier] - each.lead);
    for (std::size_t index = precedences.size(); index-- > 0;) {
        const Precedence& each = precedences[index];
        raised[each.earlier] = std::max(raised[each.earlier], raised[each.later] + each.lead);
    }
    const bool raises = std::ranges::count(raised, 0) >= std::ranges::count(lowered, 0);

    for (const Precedence& each : precedences) {
        const std::vector<int>& priorities = raises ? raised : lowered;
        for (const auto& [own, other] :
             {std::pair{each.earlier, each.later}, std::pair{each.later, each.earlier}}) {
            DraftRoute& route = *contenders[own].route;
            const bool is_reason =
                (own < other) == raises && std::abs(priorities[own] - priorities[other]) == each.lead;
            if (priorities[own] == 0 ? route.role != DraftRoute::Role::automatic : !is_reason) continue;
            route.keys.set("priority", Toml::number(priorities[own])).comment =
                fmt::format("it came {} {}", own < other ? "before" : "after", contenders[other].route->name);
        }
    }
}

}  // namespace gatehouse::migrate
