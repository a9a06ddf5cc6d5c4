#include "discovery/catalog.hpp"

#include "discovery/eureka.hpp"
#include "discovery/file_source.hpp"
#include "discovery/static_source.hpp"

namespace gatehouse::discovery {
namespace {

const std::map<std::string, RegistryPlan (*)(const std::string&, config::Section&)> registry_types{
    {"eureka", plan_eureka},
};

// Each is a key of [services.NAME]. A service with none of them is found in a registry.
const std::map<std::string, SourcePlan (*)(const config::Setting&)> source_keys{
    {"servers", [](const config::Setting& servers) { return plan_static_source(parse_servers(servers)); }},
    {"file", plan_file_source},
};

}  // namespace

Catalog::Catalog(config::Section& root, config::Section defaults, Living<upstream::Service>& living)
    : living_{living}, default_settings_{upstream::parse_service_settings(defaults)} {
    defaults.reject_unknown_keys();
    read_registries(root.section("discovery"));
    for (const config::Setting& entry : root.section("services").entries())
        read_service(entry, defaults.value());
}

void Catalog::read_registries(const config::Section& registries) {
    const std::vector<std::string> types = config::names_in(registry_types);
    const std::vector<config::Setting> entries = registries.entries();
    for (const config::Setting& entry : entries) {
        config::Section section = entry.section();
        RegistryPlan& plan = plan_.registries[entry.key()];

        bool is_default = entries.size() == 1;
        section.read("default", is_default);
        if (is_default && !default_registry_.empty())
            section.error("cannot be the default as well as " + default_registry_);
        if (is_default) default_registry_ = entry.key();

        const bool name_is_type = registry_types.contains(entry.key());
        const auto type = name_is_type ? section.find("type") : section.require("type", R"("eureka")");
        const auto index = type ? type->index_among(types) : std::nullopt;
        if (!index && (type || !name_is_type)) continue;
        plan = registry_types.at(index ? types[*index] : entry.key())(entry.key(), section);
        section.reject_unknown_keys();
    }
}

void Catalog::read_service(const config::Setting& entry, const config::Value& defaults) {
    config::Section section = entry.section_over(defaults);
    ServicePlan& plan = add_service(entry.key(), upstream::parse_service_settings(section));

    std::vector<std::string> keys = config::names_in(source_keys);
    keys.emplace_back("discovery");
    const auto source = section.one_of(keys);
    const auto name_there = section.find("name");
    section.reject_unknown_keys();

    if (source && source->key() != "discovery") {
        plan.source = source_keys.at(source->key())(*source);
        if (name_there) name_there->error("only a service from a registry has a name there; remove it");
        return;
    }
    if (source && source->look_up(plan_.registries, "registry") == nullptr) return;
    plan.registry = source ? source->text().value_or("") : default_registry_;
    if (!source && plan.registry.empty())
        section.error(R"(needs "servers" or "file", since )" + why_no_default_registry());
    plan.source =
        plan_registry_source(plan.registry, name_there ? name_there->text().value_or("") : entry.key());
}

std::shared_ptr<upstream::Service> Catalog::service_named(const config::Setting& setting) {
    const auto name = setting.text();
    if (!name) return nullptr;
    if (const auto known = plan_.services.find(*name); known != plan_.services.end())
        return known->second.service;
    if (default_registry_.empty() || name->empty()) {
        setting.error("no service " + setting.quoted() + " is declared, and " + why_no_default_registry() +
                      config::suggestion(*name, config::names_in(plan_.services)));
        return nullptr;
    }
    ServicePlan& plan = add_service(*name, default_settings_);
    plan.registry = default_registry_;
    plan.source = plan_registry_source(default_registry_, *name);
    return plan.service;
}

std::shared_ptr<upstream::Service> Catalog::service_for(const http::Url& url) {
    ServicePlan& plan = add_service(url.scheme + "://" + url.authority, default_settings_);
    // The scheme says whether there is TLS, and the defaults may say how.
    auto& tls = plan.settings.transport.tls;
    tls = !url.is_secure() ? nullptr : tls ? tls : net::TlsClient::with({});
    plan.source = plan_static_source({{url.endpoint}});
    return plan.service;
}

ServicePlan& Catalog::add_service(const std::string& name, const upstream::ServiceSettings& settings) {
    return plan_.services[name] = {living_.find_or_make(name, name), settings};
}

std::string Catalog::why_no_default_registry() const {
    return plan_.registries.empty() ? "there is no [discovery] registry to look it up in"
                                    : "no registry says default = true";
}

}  // namespace gatehouse::discovery
