#pragma once

#include <string>
#include <string_view>

namespace gatehouse {

// The standard alphabet, padded.
std::string base64(std::string_view bytes);

}  // namespace gatehouse
