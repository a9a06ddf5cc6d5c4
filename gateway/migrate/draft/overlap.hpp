#pragma once

// How two matchers bear on each other. Each has one pattern, and at most one host.

#include "routing/matcher.hpp"

namespace gatehouse::migrate {

// True where it cannot be told, as for two regular expressions.
bool may_share_a_request(const routing::Matcher& a, const routing::Matcher& b);
// False where it cannot be told.
bool takes_all_of(const routing::Matcher& a, const routing::Matcher& b);
// At equal priority, and not just by its name.
bool wins_unaided(const routing::Matcher& earlier, const routing::Matcher& later);

}  // namespace gatehouse::migrate
