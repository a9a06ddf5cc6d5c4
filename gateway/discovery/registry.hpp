#pragma once

#include <functional>
#include <memory>
#include <string>

#include "discovery/source.hpp"

namespace gatehouse::discovery {

// A client of a service registry, which many services share. It outlives reloads, and so do its lists.
class Registry : public Subject {
public:
    virtual ~Registry() = default;

    // Null until the registry has first answered, or failed to. Empty for a name that it does not know.
    virtual const Listing* listing(const std::string& service) const = 0;

protected:
    using Subject::Subject;
};

// A registry as the configuration describes it. It reconfigures `running`, if that is one of its kind.
using RegistryPlan =
    std::function<std::shared_ptr<Registry>(Context& context, std::shared_ptr<Registry> running)>;

SourcePlan plan_registry_source(std::string registry, std::string service);

}  // namespace gatehouse::discovery
