#pragma once

// The steps that need nothing of the instance. Each function hands a step that it does not know to a more
// general one, and the last of them throws.

#include "gatehouse/plugin.hpp"
#include "script.hpp"

namespace puppet {

Result perform(gatehouse::Config& config, const Step& step);
Result perform(gatehouse::Request& request, const Step& step);
Result perform(gatehouse::Response& response, const Step& step);
Result perform(gatehouse::Ending& ending, const Step& step);
Result perform_parking(gatehouse::Call& call, const Step& step);
Result perform_on_any_thread(const Step& step);

}  // namespace puppet
