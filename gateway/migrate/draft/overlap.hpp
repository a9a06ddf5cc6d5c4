#pragma once

// How two matchers bear on each other. Each has one pattern, and at most one host.

#include "route/audit/pattern_index.hpp"
#include "routing/matcher.hpp"

namespace gatehouse::migrate {

// True where it cannot be told, as for two regular expressions.
bool may_share_a_request(const routing::Matcher& a, const routing::Matcher& b);
// False where it cannot be told.
bool takes_all_of(const routing::Matcher& a, const routing::Matcher& b);
// At equal priority, and not just by its name.
bool wins_unaided(const routing::Matcher& earlier, const routing::Matcher& later);

// Numbers for such matchers, so that those which may share a request with another are found without trying
// all.
class OverlapIndex {
public:
    void add(const std::vector<routing::Matcher>& matchers, std::size_t number);
    // In ascending order. There may be more than do.
    std::vector<std::size_t> beside(std::span<const routing::Matcher> matchers) const;

private:
    // By exact host, and under "" for the others.
    std::map<std::string, route::PatternIndex<std::vector<std::size_t>>> by_host_;
};

}  // namespace gatehouse::migrate
