#pragma once

// Eureka's JSON, in every spelling that its servers have used.

#include <string>
#include <string_view>
#include <unordered_map>

#include "base/result.hpp"
#include "discovery/source.hpp"

namespace gatehouse::discovery {

struct EurekaApplications {
    // Instances that are UP, sorted, under each name in lower case that finds them: a VIP address, or an
    // application's name where no VIP has it.
    std::unordered_map<std::string, Listing> by_name;
    std::size_t skipped_instances = 0;
};

// The answer to GET /apps. A malformed instance is skipped and counted.
Result<EurekaApplications> parse_eureka_applications(std::string_view text, bool prefer_ip);

}  // namespace gatehouse::discovery
