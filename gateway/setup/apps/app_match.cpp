#include "setup/apps/app_match.hpp"

#include "route/automatic_routes.hpp"

namespace gatehouse::setup {
namespace {

using routing::Pattern;

// `claim` is literals and then "**".
bool share_a_path(const Pattern& claim, const Pattern& other) {
    for (std::size_t index = 0; index + 1 < claim.parts().size(); ++index) {
        if (index == other.parts().size()) return false;
        const Pattern::Part& part = other.parts()[index];
        if (part.kind == Pattern::Kind::any_segments) return true;
        if (part.kind == Pattern::Kind::literal && part.text != claim.parts()[index].text) return false;
    }
    return true;
}

}  // namespace

AppMatch AppMatch::parse(config::Section& section) {
    return of(routing::parse_hosts(section), route::parse_path_prefix(section)).value();
}

std::optional<AppMatch> AppMatch::of(std::vector<std::string> hosts, std::string prefix) {
    auto pattern = Pattern::parse(prefix + "/**");
    if (!pattern) return std::nullopt;
    return AppMatch{std::move(hosts), std::move(prefix), std::move(*pattern)};
}

bool AppMatch::overlaps(const AppMatch& other) const {
    return routing::may_share_a_host(hosts, other.hosts) && share_a_path(pattern, other.pattern);
}

bool AppMatch::may_reach(const routing::Matcher& matcher) const {
    return routing::may_share_a_host(hosts, matcher.hosts) &&
           std::ranges::any_of(matcher.patterns,
                               [&](const Pattern& each) { return share_a_path(pattern, each); });
}

}  // namespace gatehouse::setup
