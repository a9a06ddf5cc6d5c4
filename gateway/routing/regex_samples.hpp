#pragma once

#include <string>
#include <vector>

namespace gatehouse::routing {

// Plain texts that a valid regular expression is likely to match: between them they take each alternative,
// and a letter, a digit and a capital from each class.
std::vector<std::string> samples_of_regex(std::string_view source);

}  // namespace gatehouse::routing
