#pragma once

// Where a service's servers come from. Everything here runs on the control thread.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/living.hpp"
#include "discovery/host_name.hpp"
#include "http/pools.hpp"
#include "upstream/server_list.hpp"

namespace gatehouse::discovery {

using Listing = std::vector<upstream::Instance>;

class Registry;

// What sources work with.
struct Context {
    net::Loop& loop;
    net::Resolver resolver{loop};
    http::Pools pools{loop};
    Living<HostName> host_names;
    std::unordered_map<std::string, std::shared_ptr<Registry>> registries;

    std::shared_ptr<HostName> host_name(const std::string& host) {
        return host_names.find_or_make(host, loop, resolver, host);
    }
};

class Source : Pinned {
public:
    virtual ~Source() = default;
    // Null until it has first heard, or failed to. Addresses are not filled in.
    virtual const Listing* listing() const = 0;
};

// A source as the configuration describes it. Once started, it defers `on_change` when its listing may
// differ.
using SourcePlan = std::function<std::unique_ptr<Source>(Context& context, net::Task& on_change)>;

}  // namespace gatehouse::discovery
