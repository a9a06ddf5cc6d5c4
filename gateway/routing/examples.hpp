#pragma once

// Paths that patterns match, for reasoning about routes without a request. There is none for a regular
// expression that no simple word satisfies.

#include <optional>
#include <string>

#include "routing/pattern.hpp"

namespace gatehouse::routing {

// One that both match.
std::optional<std::string> example_path(const Pattern& a, const Pattern& b);

inline std::optional<std::string> example_path(const Pattern& pattern) {
    return example_path(pattern, pattern);
}

// Whether `wide` matches all that `narrow` does. Two different regular expressions count as unrelated.
bool covers(const Pattern& wide, const Pattern& narrow);

}  // namespace gatehouse::routing
