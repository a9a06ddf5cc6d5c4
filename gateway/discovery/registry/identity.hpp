#pragma once

#include <map>
#include <string>

namespace gatehouse::discovery {

// What the gateway is to a registry.
struct Identity {
    std::string name;
    std::string zone;
    std::map<std::string, bool> is_secure_by_listener;
};

}  // namespace gatehouse::discovery
