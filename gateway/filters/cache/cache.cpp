#include "filters/cache/cache.hpp"

#include <fmt/core.h>

#include "filters/cache/transaction.hpp"

namespace gatehouse::filters {

Cache::Cache(const FilterFactoryContext& context)
    : Builtin{context, Role::cache}, gateway_name{context.gateway_name} {
    config::Section& section = context.section;
    Store::Settings settings{.max_size = 256_MiB, .workers = context.workers};
    section.read_size({"max_size", "The memory for all stored responses"}, settings.max_size,
                      {16_KiB, 1024 * 1024_MiB});
    settings.max_entry = std::min<std::size_t>(1_MiB, settings.max_size);
    section.read_size({"max_entry", "A larger response is not stored"}, settings.max_entry,
                      {1, std::min<std::size_t>(settings.max_size, 64_MiB)});
    if (const auto time =
            section.find_unless_false({"ttl", "How long a response is fresh that does not say"}))
        defaults.time_to_live = time->duration(0s);
    if (const auto time = section.find_unless_false(
            {"stale_if_error", "How long a stale response may stand in for a failure"}))
        defaults.stale_if_error = time->duration().value_or(0s);
    section.read({"collapse_timeout", "How long a request waits for another's response"}, collapse_timeout);
    settings.collapse_timeout = collapse_timeout;
    section.read({"obey_clients", "Lets a request's no-cache bypass the cache"}, obeys_clients);

    SharedState& shared = context.shared;
    const std::string identity =
        fmt::format("{} {} {} {} {} {}", settings.max_size, settings.max_entry, collapse_timeout.count(),
                    defaults.time_to_live.value_or(-1s).count(), defaults.stale_if_error.count(), name);
    store = shared.modules.get<Living<Store>>().find_or_make(
        identity, settings, [&shared](std::size_t worker, std::function<void()> work) {
            shared.workers[worker]->post(std::move(work));
        });
}

std::vector<Gauge> Cache::gauges() const {
    return {
        {"gatehouse_cache_bytes", "What the cache counts towards max_size.",
         static_cast<double>(store->size())},
        {"gatehouse_cache_urls", "URLs that the cache knows of.", static_cast<double>(store->url_count())}};
}

std::unique_ptr<StreamFilter> Cache::create_stream(FilterContext& context) const {
    return std::make_unique<CacheTransaction>(*this, context);
}

std::shared_ptr<Filter> read_cache(const FilterFactoryContext& context) {
    return std::make_shared<Cache>(context);
}

}  // namespace gatehouse::filters
