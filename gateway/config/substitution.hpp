#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace gatehouse::config {

// `path` as seen from the folder that holds `file`.
std::string path_beside(const std::string& file, std::string_view path);

// Replaces ${NAME}, ${NAME:-default}, ${file:PATH} and $$ in a string that was written in `file`.
// What is put in is not looked at again.
// `made`, if given, gets what each ${...} stood for.
Result<std::string> substitute(std::string_view text, const std::string& file,
                               std::map<std::string, std::string>* made = nullptr);

}  // namespace gatehouse::config
