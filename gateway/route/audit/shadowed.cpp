#include "route/audit/shadowed.hpp"

#include <fmt/format.h>

#include <set>

#include "route/audit/example_request.hpp"
#include "routing/examples.hpp"

namespace gatehouse::route {
namespace {

// The requests that a route asks for with one of its patterns, hosts and methods. The last two are empty for
// any.
struct Share {
    const Route& route;
    const routing::Pattern& pattern;
    std::string_view host;
    std::string_view method;
};

bool takes_all_of(const Share& share, const routing::Matcher& rival, const routing::Pattern& pattern) {
    const auto covers_host = [&](const std::string& host) { return routing::covers(host, share.host); };
    return rival.takes_method(share.method) && rival.is_satisfied_whenever(share.route.matcher) &&
           (rival.hosts.empty() || std::ranges::any_of(rival.hosts, covers_host)) &&
           covers(pattern, share.pattern);
}

class ShadowAudit {
public:
    explicit ShadowAudit(const Routes& routes) : routes_{routes} {}

    // Nobody if it can win.
    std::set<std::string> takers_of(const Route& route) {
        static const std::vector<std::string> any{""};
        const routing::Matcher& matcher = route.matcher;
        std::set<std::string> takers;
        for (const routing::Pattern& pattern : matcher.patterns) {
            for (const std::string& host : matcher.hosts.empty() ? any : matcher.hosts) {
                for (const std::string& method : matcher.methods.empty() ? any : matcher.methods) {
                    const Route* const taker = taker_of({route, pattern, host, method});
                    if (taker == nullptr) return {};
                    takers.insert(taker->name().empty() ? "an app" : '"' + taker->name() + '"');
                }
            }
        }
        return takers;
    }

private:
    // A route that takes all of the share also takes any one example of it.
    const Route* taker_of(const Share& share) {
        const auto path = routing::example_path(share.pattern);
        if (!path) return nullptr;
        const auto [known, is_new] = candidates_.try_emplace(std::string{share.host} + *path);
        if (is_new) known->second = routes_.table.candidates(ExampleRequest{*path, "GET", share.host}.get());
        for (const routing::Table::Match& match : known->second) {
            const Route& rival = *routes_.all[match.route];
            if (match.pattern == &share.pattern) break;
            if (&rival != &share.route && takes_all_of(share, rival.matcher, *match.pattern)) return &rival;
        }
        return nullptr;
    }

    const Routes& routes_;
    std::map<std::string, std::vector<routing::Table::Match>> candidates_;  // By host and path.
};

}  // namespace

void warn_of_shadowed_routes(config::Section& root, const Routes& routes) {
    ShadowAudit audit{routes};
    std::set<const Route*> fallbacks;
    for (const auto& route : routes.all) fallbacks.insert(route->fallback);
    const std::vector<config::Setting> entries = root.section("routes").entries();
    for (std::size_t index = 0; index < entries.size(); ++index) {
        const Route* const route = routes.all[index].get();
        const std::set<std::string> takers = audit.takers_of(*route);
        if (takers.empty()) continue;
        const bool is_fallback = fallbacks.contains(route);
        entries[index].section().warning(fmt::format(
            R"(can never win, since all of its requests go to {}; {})", fmt::join(takers, " or "),
            is_fallback ? R"(as a fallback it needs no "path")" : R"(raise its "priority", or remove it)"));
    }
}

}  // namespace gatehouse::route
