#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace gatehouse {

// Stops once it has more than `max_size` bytes, and returns those.
Result<std::string> gunzip(std::string_view compressed, std::size_t max_size);

}  // namespace gatehouse
