#pragma once

#include "config/section.hpp"
#include "routing/matcher.hpp"

namespace gatehouse::setup {

// The requests that an app claims.
struct AppMatch {
    std::vector<std::string> hosts;  // Empty for any.
    std::string prefix;              // Without a final slash.
    routing::Pattern pattern;

    // Reads `hosts` and `prefix`.
    static AppMatch parse(config::Section& section);

    // Nothing if `prefix` is none.
    static std::optional<AppMatch> of(std::vector<std::string> hosts, std::string prefix);

    bool overlaps(const AppMatch& other) const;
    // False only if no request here can match `matcher`.
    bool may_reach(const routing::Matcher& matcher) const;
    bool operator==(const AppMatch& other) const { return hosts == other.hosts && prefix == other.prefix; }
};

}  // namespace gatehouse::setup
