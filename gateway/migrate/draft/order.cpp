#include <fmt/core.h>

#include "migrate/draft/finish.hpp"
#include "migrate/draft/overlap.hpp"

namespace gatehouse::migrate {
namespace {

using routing::Matcher;
using routing::Pattern;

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

// The word that a pattern has in the place of a service's name. It is taken not to be one, since the services
// that the files know of have written routes.
std::optional<std::string> word_for_a_service(const Pattern& written, const Pattern& automatic) {
    const std::size_t place = automatic.prefix_length();
    const bool has_word = place < written.parts().size() &&
                          written.parts().front().kind == Pattern::Kind::literal &&
                          written.parts()[place].kind == Pattern::Kind::literal;
    return has_word ? std::optional{written.parts()[place].text} : std::nullopt;
}

// How much higher the earlier one's priority must be. Nothing if no request could go to both.
std::optional<int> lead_needed(const Contender& earlier, const Contender& later) {
    const bool is_automatic = earlier.route->role != later.route->role;
    std::optional<int> lead;
    for (const Matcher& a : earlier.parts) {
        for (const Matcher& b : later.parts) {
            if (earlier.route->role == DraftRoute::Role::automatic &&
                word_for_a_service(b.patterns[0], a.patterns[0]))
                continue;
            if (lead != 1 && may_share_a_request(a, b)) lead = !is_automatic && wins_unaided(a, b) ? 0 : 1;
        }
    }
    return lead;
}

// An earlier route that has a hand in taking all of its requests, if they do.
const DraftRoute* hider_of(const Contender& later, const std::vector<Contender>& earlier,
                           const OverlapIndex& index) {
    const DraftRoute* hider = nullptr;
    for (const Matcher& part : later.parts) {
        const std::vector<std::size_t> near = index.beside({&part, 1});
        const auto taker = std::ranges::find_if(near, [&](std::size_t number) {
            const Contender& each = earlier[number];
            return each.route->role == DraftRoute::Role::written && !each.route->is_widened &&
                   std::ranges::any_of(each.parts,
                                       [&](const Matcher& own) { return takes_all_of(own, part); });
        });
        if (taker == near.end()) return nullptr;
        hider = earlier[*taker].route;
    }
    return hider;
}

std::vector<Contender> reachable_contenders(Draft& draft, const route::Routes& loaded) {
    std::map<std::string, const Matcher*> matchers;
    for (const auto& route : loaded.all) matchers[route->name()] = &route->matcher;
    std::vector<Contender> contenders;
    OverlapIndex written;
    draft.routes.remove_if([&](DraftRoute& route) {
        route.keys.erase("priority");
        if (route.role == DraftRoute::Role::automatic && loaded.automatic)
            contenders.push_back(
                contender_of(route, {.patterns = {*Pattern::parse(loaded.automatic->prefix + "/*/**")}}));
        if (route.role != DraftRoute::Role::written) return false;

        Contender contender = contender_of(route, *matchers.at(route.name));
        const DraftRoute* const hider = hider_of(contender, contenders, written);
        if (hider == nullptr) {
            written.add(contender.parts, contenders.size());
            contenders.push_back(std::move(contender));
        } else {
            route.source.never_used(fmt::format(
                R"(no request ever reached this route, since "{}" comes first; move it up and import again if it should serve)",
                hider->name));
        }
        return hider != nullptr;
    });
    return contenders;
}

void exclude_words(const Contender& automatic, const Contender& written) {
    for (const Matcher& part : written.parts) {
        const auto word = word_for_a_service(part.patterns[0], automatic.parts[0].patterns[0]);
        if (!word || !http::unreserved_characters.has_all(*word) || *word != lower_case(*word)) continue;
        Toml& excluded = automatic.route->keys.items("exclude");
        excluded.comment = "written routes begin with these";
        if (std::ranges::count(excluded.children, *word, &Toml::content) == 0)
            excluded.add(Toml::text(*word));
    }
}

// The automatic routes sink below every route that they need not beat, directly or through another.
std::vector<Contender> with_automatic_routes_sunk(std::vector<Contender> contenders) {
    std::vector<Contender> ahead;
    std::vector<Contender> behind;
    OverlapIndex index;
    for (Contender& each : contenders) {
        const bool stays_behind = each.route->role == DraftRoute::Role::automatic ||
                                  std::ranges::any_of(index.beside(each.parts), [&](std::size_t earlier) {
                                      return lead_needed(behind[earlier], each).has_value();
                                  });
        if (stays_behind && !behind.empty()) exclude_words(behind.front(), each);
        if (stays_behind) index.add(each.parts, behind.size());
        (stays_behind ? behind : ahead).push_back(std::move(each));
    }
    std::ranges::move(behind, std::back_inserter(ahead));
    return ahead;
}

struct Precedence {
    std::size_t earlier;
    std::size_t later;
    int lead;
};

// Automatic routes rank below all others unless they have a priority, so they need one only above another.
std::vector<Precedence> precedences_among(const std::vector<Contender>& contenders) {
    std::vector<Precedence> precedences;
    OverlapIndex overlaps;
    for (std::size_t number = 0; number < contenders.size(); ++number)
        overlaps.add(contenders[number].parts, number);
    for (std::size_t earlier = 0; earlier < contenders.size(); ++earlier) {
        for (const std::size_t later : overlaps.beside(contenders[earlier].parts)) {
            if (later <= earlier) continue;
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

void settle_order(Draft& draft, const setup::Configuration& loaded) {
    const std::vector<Contender> contenders =
        with_automatic_routes_sunk(reachable_contenders(draft, *loaded.route_config.routes));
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
                fmt::format("it goes {} {}", own < other ? "before" : "after", contenders[other].route->name);
        }
    }
}

}  // namespace gatehouse::migrate
