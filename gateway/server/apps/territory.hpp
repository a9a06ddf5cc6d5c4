#pragma once

#include "config/section.hpp"
#include "routing/matcher.hpp"

namespace gatehouse::server {

// The requests that an app claims.
struct Territory {
    std::vector<std::string> hosts;  // Empty for any.
    std::string prefix;              // Without a final slash.
    routing::Pattern pattern;

    // Reads `hosts` and `prefix`.
    static Territory parse(config::Section& section);

    // Nothing if `prefix` is none.
    static std::optional<Territory> of(std::vector<std::string> hosts, std::string prefix);

    bool overlaps(const Territory& other) const;
    // False only if no request here can match `matcher`.
    bool may_reach(const routing::Matcher& matcher) const;
    bool operator==(const Territory& other) const { return hosts == other.hosts && prefix == other.prefix; }
};

}  // namespace gatehouse::server
