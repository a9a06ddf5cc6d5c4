#pragma once

// From a draft to a file that passes `gatehouse check`.

#include "base/result.hpp"
#include "migrate/draft/draft.hpp"
#include "setup/configuration.hpp"

namespace gatehouse::migrate {

// Fails, and does not return a file that check would refuse, if the steps below have a fault.
Result<std::string> finish(Draft& draft);

// The steps. `loaded` is what gatehouse made of the draft just before.

// Leaves out the routes that no request reached, and gives priorities where the most exact match is not the
// first.
void settle_order(Draft& draft, const setup::Configuration& loaded);
// One for each route that an example reaches.
void write_tests(Draft& draft, const setup::Configuration& loaded);
// Moves what the routes have in common to [defaults.routes].
void gather_defaults(Draft& draft);

}  // namespace gatehouse::migrate
