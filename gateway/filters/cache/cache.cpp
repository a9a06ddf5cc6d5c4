#include "filters/cache/cache.hpp"

#include <fmt/core.h>

#include "filters/cache/consultation.hpp"

namespace gatehouse::filters {

Cache::Cache(const Blueprint& blueprint)
    : Builtin{blueprint, Role::cache}, gateway_name{blueprint.gateway_name} {
    config::Section& section = blueprint.section;
    Store::Settings settings{.max_size = 256_MiB, .workers = blueprint.workers};
    section.read_size("max_size", settings.max_size, {16_KiB, 1024 * 1024_MiB});
    settings.max_entry = std::min<std::size_t>(1_MiB, settings.max_size);
    section.read_size("max_entry", settings.max_entry, {1, std::min<std::size_t>(settings.max_size, 64_MiB)});
    if (const auto time = section.find_unless_false("ttl")) defaults.time_to_live = time->duration(0s);
    if (const auto time = section.find_unless_false("stale_if_error"))
        defaults.stale_if_error = time->duration().value_or(0s);
    section.read("collapse_timeout", collapse_timeout);
    settings.collapse_timeout = collapse_timeout;
    section.read("obey_clients", obeys_clients);

    Host& host = blueprint.host;
    const std::string identity =
        fmt::format("{} {} {} {} {} {}", settings.max_size, settings.max_entry, collapse_timeout.count(),
                    defaults.time_to_live.value_or(-1s).count(), defaults.stale_if_error.count(), name);
    store =
        host.stores.find_or_make(identity, settings, [&host](std::size_t worker, std::function<void()> work) {
            host.workers[worker]->post(std::move(work));
        });
}

std::vector<Gauge> Cache::gauges() const {
    return {
        {"gatehouse_cache_bytes", "What the cache counts towards max_size.",
         static_cast<double>(store->size())},
        {"gatehouse_cache_urls", "URLs that the cache knows of.", static_cast<double>(store->url_count())}};
}

std::unique_ptr<Visit> Cache::visit(Passage& passage) const {
    return std::make_unique<Consultation>(*this, passage);
}

std::shared_ptr<Filter> read_cache(const Blueprint& blueprint) {
    return std::make_shared<Cache>(blueprint);
}

}  // namespace gatehouse::filters
