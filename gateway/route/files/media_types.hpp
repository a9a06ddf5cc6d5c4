#pragma once

#include <optional>
#include <string_view>

namespace gatehouse::route {

// By the ending of a file's name, in any letter case. Nothing for one that is not known.
std::optional<std::string_view> media_type_of(std::string_view path);

}  // namespace gatehouse::route
