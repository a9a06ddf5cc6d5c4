#pragma once

#include <memory>
#include <string>

#include "config/section.hpp"
#include "discovery/plan.hpp"
#include "http/uri.hpp"

namespace gatehouse::discovery {

// Reads [discovery], [services] and [defaults.services], and adds the services that routes only name.
class Catalog {
public:
    Catalog(config::Section& root, config::Section defaults, Identity gateway, Living<upstream::Lane>& lanes);

    // A service that is not declared is looked up in the default registry. Null after a mistake.
    std::shared_ptr<upstream::Lane> lane_of(const config::Setting& service,
                                            const upstream::Selector& selector = {});
    std::shared_ptr<upstream::Lane> lane_for(const http::Url& url);
    // Reads `include` and `exclude`.
    void read_auto_routes(config::Section& section);

    Plan take_plan() { return std::move(plan_); }

private:
    void read_registries(const config::Section& registries);
    void read_service(const config::Setting& entry, const config::Value& defaults);
    ServicePlan& add_service(const std::string& name, const upstream::ServiceSettings& settings);
    std::string why_no_default_registry() const;

    Identity gateway_;
    Living<upstream::Lane>& lanes_;
    Plan plan_;
};

}  // namespace gatehouse::discovery
