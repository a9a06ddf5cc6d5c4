#pragma once

#include <cstddef>

namespace gatehouse::simulation {

// The largest allocation on this thread since it was last set to 0. A buffer without a bound shows here.
extern thread_local std::size_t largest_allocation;

}  // namespace gatehouse::simulation
