#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "config/section.hpp"
#include "discovery/registry.hpp"
#include "http/uri.hpp"
#include "upstream/service.hpp"

namespace gatehouse::discovery {

struct ServicePlan {
    std::shared_ptr<upstream::Service> service;
    upstream::ServiceSettings settings;
    SourcePlan source;
    std::string registry;  // If that is its source.
};

// The registries and services of one configuration. Making it contacts nobody and changes nothing that runs.
struct Plan {
    std::map<std::string, RegistryPlan> registries;
    std::map<std::string, ServicePlan> services;
};

// Reads [discovery], [services] and [defaults.services], and adds the services that routes only name.
class Catalog {
public:
    Catalog(config::Section& root, config::Section defaults, Living<upstream::Service>& living);

    // A service that is not declared is looked up in the default registry. Null after a mistake.
    std::shared_ptr<upstream::Service> service_named(const config::Setting& setting);
    std::shared_ptr<upstream::Service> service_for(const http::Url& url);

    Plan take_plan() { return std::move(plan_); }

private:
    void read_registries(const config::Section& registries);
    void read_service(const config::Setting& entry, const config::Value& defaults);
    ServicePlan& add_service(const std::string& name, const upstream::ServiceSettings& settings);
    std::string why_no_default_registry() const;

    Living<upstream::Service>& living_;
    upstream::ServiceSettings default_settings_;
    std::string default_registry_;
    Plan plan_;
};

}  // namespace gatehouse::discovery
