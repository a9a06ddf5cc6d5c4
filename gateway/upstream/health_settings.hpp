#pragma once

#include <optional>
#include <string>

#include "config/section.hpp"
#include "upstream/extensions.hpp"

namespace gatehouse::upstream {

struct HealthSettings {
    std::string target;                       // A path and query, for a check over HTTP.
    std::optional<std::string> grpc_service;  // Empty for the server as a whole.
    std::shared_ptr<const CustomCheck> custom;
    Duration interval = 5s;
    Duration timeout = 2s;
    int rise = 1;
    int fall = 2;

    bool operator==(const HealthSettings&) const = default;
};

HealthSettings parse_health(config::Section section, Extensions& plugins);

}  // namespace gatehouse::upstream
