#pragma once

#include "config/section.hpp"
#include "http/origin.hpp"
#include "upstream/ejection.hpp"

namespace gatehouse::upstream {

// How to talk to a service's servers and choose among them, wherever their list comes from.
struct ServiceSettings {
    http::Transport transport;
    http::PoolSettings pool;
    EjectSettings eject;

    bool operator==(const ServiceSettings&) const = default;
};

ServiceSettings parse_service_settings(config::Section& section);

}  // namespace gatehouse::upstream
