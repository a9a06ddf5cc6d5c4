#pragma once

#include "filters/builtin.hpp"
#include "filters/cache/store.hpp"

namespace gatehouse::filters {

class Cache final : public Builtin {
public:
    explicit Cache(const FilterFactoryContext& context);

    std::unique_ptr<StreamFilter> create_stream(FilterContext& context) const override;
    std::vector<Gauge> gauges() const override;

    const std::string gateway_name;
    FreshnessDefaults defaults;
    Duration collapse_timeout = 5s;
    bool obeys_clients = false;
    std::shared_ptr<Store> store;
};

}  // namespace gatehouse::filters
