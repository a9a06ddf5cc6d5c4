#pragma once

#include "filters/background_service.hpp"
#include "filters/builtin.hpp"

namespace gatehouse::filters {

// One value of `type` in [filters.NAME].
struct FilterType {
    using Read = std::shared_ptr<Filter>(const FilterFactoryContext& context);
    using StartService = std::unique_ptr<BackgroundService>(net::Loop& control, SharedState& shared);

    Read* read;
    StartService* start_service = nullptr;
    std::string_view handover_key;  // The service's, if it has anything to hand over.
};

// By name.
const std::map<std::string, FilterType>& filter_types();

}  // namespace gatehouse::filters
