#include "migrate/draft/finish.hpp"

namespace gatehouse::migrate {
namespace {

// Those that say what a route is stay with it, and a fallback does not inherit a fallback or skip a filter.
constexpr auto keys_for_defaults = std::to_array<std::string_view>(
    {"upstream_host", "request_headers", "response_headers", "query", "max_body", "rewrite_location",
     "filters", "response_timeout", "failure_statuses", "retry", "breaker", "bulkhead"});

bool appends(const Toml& list) {
    return list.kind == Toml::Kind::list && (list.key == "remove" || list.key == "filters");
}

// What a route must still say for `own` to hold over `inherited`. False if there is no way to say it.
bool subtract(Toml& own, const Toml& inherited) {
    if (appends(inherited)) {
        for (const Toml& item : inherited.children) {
            if (own.children.empty() || own.children.front().content != item.content) return false;
            own.children.pop_front();
        }
        return true;
    }
    if (own.kind != Toml::Kind::table || inherited.kind != Toml::Kind::table) return true;
    for (const Toml& each : inherited.children) {
        Toml* const child = own.find(each.key);
        if (child != nullptr && child->inline_text() == each.inline_text()) {
            own.erase(each.key);
        } else if (child == nullptr || !subtract(*child, each)) {
            return false;
        }
    }
    return true;
}

// The most common value of `key`, if several have it and all others can override it.
std::optional<Toml> default_for(std::string_view key, const std::vector<DraftRoute*>& routes) {
    std::map<std::string, int> counts;
    const Toml* best = nullptr;
    int best_count = 1;
    for (const DraftRoute* const route : routes) {
        const Toml* const value = route->keys.find(key);
        if (value == nullptr) return std::nullopt;
        if (const int count = ++counts[value->inline_text()]; count > best_count && !value->is_idle) {
            best = value;
            best_count = count;
        }
    }
    const auto can_override = [&](const DraftRoute* route) {
        Toml own = *route->keys.find(key);
        return subtract(own, *best);
    };
    return best != nullptr && std::ranges::all_of(routes, can_override) ? std::optional{*best} : std::nullopt;
}

// A capture need not exist on every route.
bool has_template(const Toml& value) {
    return value.content.find('{') != std::string::npos || std::ranges::any_of(value.children, has_template);
}

}  // namespace

void gather_defaults(Draft& draft) {
    for (const std::string_view key : keys_for_defaults) {
        const bool holds_for_own_answers = lists("response_headers,filters,max_body", key);
        std::vector<DraftRoute*> routes;
        for (DraftRoute& route : draft.routes) {
            // A blocked route counts as what it will be.
            const bool is_canned =
                route.keys.find("respond") != nullptr || route.keys.find("redirect") != nullptr;
            const bool is_bare = route.is_blocked() && route.keys.find(key) == nullptr;
            if (!is_bare && (!is_canned || holds_for_own_answers)) routes.push_back(&route);
        }
        const auto common = default_for(key, routes);
        if (!common || has_template(*common) ||
            std::ranges::all_of(routes, [](const DraftRoute* route) { return route->is_blocked(); }))
            continue;
        draft.root.table("defaults").table("routes").set(key, *common);
        for (DraftRoute* const route : routes) {
            Toml& own = *route->keys.find(key);
            own.is_idle = false;
            if (own.comment == common->comment) own.comment.clear();
            own.inline_text() == common->inline_text() ? route->keys.erase(key)
                                                       : void(subtract(own, *common));
        }
    }
    for (DraftRoute& route : draft.routes)
        route.keys.children.remove_if([](const Toml& each) { return each.is_idle; });
}

}  // namespace gatehouse::migrate
