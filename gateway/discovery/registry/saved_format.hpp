#pragma once

// The file in which a registry's list is saved, and the text in which it is handed over. Every release must
// read what an earlier or later one wrote:
//
//   {"format": 1, "registry": {"urls": ["http://consul:8500"], "scope": "dc1"},
//    "confirmed_at": {"orders": UNIX_SECONDS},
//    "services": {"orders": [{"id": "...", "aliases": [], "host": "...", "port": 80, "secure": false,
//                             "weight": 1, "zone": "", "metadata": {}}]}}
//
// 0.1.0 wrote neither "registry" nor "confirmed_at".

#include "base/result.hpp"
#include "discovery/registry/directory.hpp"

namespace gatehouse::discovery {

// What tells one registry from another.
struct RegistryAddress {
    std::set<std::string> urls;  // Without credentials.
    std::string scope;           // Its datacenter or namespace, if it has those.

    // A cluster gains and loses nodes, so one in common is enough.
    bool is_same_registry(const RegistryAddress& other) const;
    bool operator==(const RegistryAddress&) const = default;
};

// When the registry last gave or confirmed each service's instances.
using Confirmations = std::map<std::string, WallTime>;

struct SavedContent {
    RegistryAddress registry;
    Confirmations confirmed_at;  // For each of the services.
    RecordsByService services;
};

// What is taken to hold for a list that does not say.
struct SavedListDefaults {
    RegistryAddress registry;
    WallTime confirmed_at;
};

// Only the instances that can get traffic.
std::string format_saved_list(const RegistryAddress& registry, const Confirmations& confirmed_at,
                              const RecordsByService& services);
Result<SavedContent> parse_saved_list(std::string_view text, const SavedListDefaults& defaults);

}  // namespace gatehouse::discovery
