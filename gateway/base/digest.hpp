#pragma once

#include <string>
#include <string_view>

namespace gatehouse {

// Raw bytes.
std::string sha1(std::string_view bytes);
std::string sha256(std::string_view bytes);

std::string to_hex(std::string_view bytes);

}  // namespace gatehouse
