#include "upstream/service_settings.hpp"

namespace gatehouse::upstream {
namespace {

Subset parse_subset(config::Section section, Extensions& plugins) {
    Subset subset{.metadata = parse_metadata(section.section("metadata"))};
    if (const auto name = section.find_unless_false("plugin")) subset.filter = plugins.list_filter(*name);
    if (section.find("size")) section.read("size", subset.size, {1, 1'000'000});
    section.reject_unknown_keys();
    return subset;
}

}  // namespace

ServiceSettings parse_service_settings(config::Section& section, const std::string& gateway_zone,
                                       Extensions& plugins) {
    ServiceSettings settings{.transport = http::parse_transport(section),
                             .pool = http::parse_pool_settings(section)};
    section.read_with("balance", settings.rule, parse_rule, std::ref(plugins));
    if (!section.find("balance")) section.note_effect("balance", [] { return "round_robin"; });
    section.read_with("hash_key", settings.hash_key,
                      [](const config::Setting& key) { return key.parsed(http::Key::parse); });
    if (const auto limit = section.find_unless_false("max_active"))
        settings.max_active = limit->integer({1, 1'000'000}).value_or(0);

    bool has_zone_affinity = true;
    section.read("zone_affinity", has_zone_affinity);
    if (has_zone_affinity) settings.local_zone = gateway_zone;

    if (const auto subset = section.find_unless_false("subset"))
        settings.subset = parse_subset(subset->section(), plugins);
    if (const auto time = section.find_unless_false("slow_start"))
        settings.slow_start = time->duration(0s).value_or(0s);
    const auto eject = section.section_unless_false("eject");
    settings.eject = eject ? parse_eject(*eject) : EjectSettings{.faults = 0};
    if (const auto health = section.find_unless_false("health"))
        settings.health = parse_health(health->section(), plugins);
    return settings;
}

}  // namespace gatehouse::upstream
