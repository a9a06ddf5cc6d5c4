#pragma once

// The file in which a registry's list is saved. Every release must read what an earlier one wrote:
//
//   {"format": 1, "services": {"orders": [{"id": "...", "aliases": [], "host": "...", "port": 80, "secure":
//   false,
//                                          "weight": 1, "zone": "", "metadata": {}}]}}

#include "base/result.hpp"
#include "discovery/directory.hpp"

namespace gatehouse::discovery {

// Only the instances that can get traffic.
std::string format_saved_list(const RecordsByService& services);
Result<RecordsByService> parse_saved_list(std::string_view text);

}  // namespace gatehouse::discovery
