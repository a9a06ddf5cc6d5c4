#pragma once

#include <string>
#include <vector>

#include "config/setting.hpp"

namespace gatehouse::http {

// In upper case and sorted. GET brings HEAD.
std::vector<std::string> parse_methods(const std::vector<config::Setting>& items);

}  // namespace gatehouse::http
