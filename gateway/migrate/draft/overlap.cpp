#include "migrate/draft/overlap.hpp"

#include "base/sort_unique.hpp"
#include "route/audit/example_request.hpp"
#include "routing/examples.hpp"

namespace gatehouse::migrate {
namespace {

bool may_share_a_segment(const routing::Pattern::Part& a, const routing::Pattern::Part& b) {
    if (a.kind != routing::Pattern::Kind::literal)
        return b.kind != routing::Pattern::Kind::literal || may_share_a_segment(b, a);
    return b.expression ? b.expression->matches(a.text)
                        : b.kind != routing::Pattern::Kind::literal || a.text == b.text;
}

// From both ends up to a **. What lies between two of those is not compared.
bool may_share_a_path(const routing::Pattern& first, const routing::Pattern& second) {
    std::span a{first.parts()};
    std::span b{second.parts()};
    const auto stretches = [](const routing::Pattern::Part& part) {
        return part.kind == routing::Pattern::Kind::any_segments;
    };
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

std::string exact_host_of(const routing::Matcher& matcher) {
    return matcher.hosts.empty() || matcher.hosts[0].starts_with('*') ? "" : matcher.hosts[0];
}

bool has_all_hosts_of(const routing::Matcher& a, const routing::Matcher& b) {
    return a.hosts.empty() || (!b.hosts.empty() && routing::covers(a.hosts[0], b.hosts[0]));
}

}  // namespace

void OverlapIndex::add(const std::vector<routing::Matcher>& matchers, std::size_t number) {
    for (const routing::Matcher& each : matchers)
        by_host_[exact_host_of(each)][each.patterns[0]].push_back(number);
}

std::vector<std::size_t> OverlapIndex::beside(std::span<const routing::Matcher> matchers) const {
    std::vector<std::size_t> found;
    const auto take = [&](const std::vector<std::size_t>& some) {
        found.insert(found.end(), some.begin(), some.end());
        return false;
    };
    for (const routing::Matcher& each : matchers) {
        if (const std::string own = exact_host_of(each); own.empty()) {
            for (const auto& [host, index] : by_host_) index.any_beside(each.patterns[0], take);
        } else {
            for (const std::string& host : {own, std::string{}}) {
                if (by_host_.contains(host)) by_host_.at(host).any_beside(each.patterns[0], take);
            }
        }
    }
    sort_unique(found);
    return found;
}

bool may_share_a_request(const routing::Matcher& a, const routing::Matcher& b) {
    return may_share_a_path(a.patterns[0], b.patterns[0]) &&
           (has_all_hosts_of(a, b) || has_all_hosts_of(b, a)) &&
           (a.methods.empty() || std::ranges::any_of(a.methods, [&](const std::string& method) {
                return b.takes_method(method);
            }));
}

bool takes_all_of(const routing::Matcher& a, const routing::Matcher& b) {
    return covers(a.patterns[0], b.patterns[0]) && has_all_hosts_of(a, b) && a.is_satisfied_whenever(b) &&
           (a.methods.empty() || (!b.methods.empty() && std::ranges::includes(a.methods, b.methods)));
}

// The table itself is asked, with `later` first so that a tie goes to that.
bool wins_unaided(const routing::Matcher& earlier, const routing::Matcher& later) {
    const auto path = routing::example_path(earlier.patterns[0], later.patterns[0]);
    if (!path) return false;
    const routing::Matcher& narrower = has_all_hosts_of(earlier, later) ? later : earlier;
    const route::ExampleRequest request{*path, "GET", narrower.hosts.empty() ? "" : narrower.hosts[0]};
    const routing::Table table{{&later, &earlier}};
    const std::vector<routing::Table::Match> ranking = table.candidates(request.get());
    return ranking.size() == 2 && ranking.front().route == 1;
}

}  // namespace gatehouse::migrate
