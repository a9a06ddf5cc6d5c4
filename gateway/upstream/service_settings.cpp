#include "upstream/service_settings.hpp"

namespace gatehouse::upstream {

ServiceSettings parse_service_settings(config::Section& section) {
    ServiceSettings settings{.transport = http::parse_transport(section),
                             .pool = http::parse_pool_settings(section)};
    if (const auto balance = section.find("balance")) balance->index_among({"round_robin"});
    if (const auto eject = section.find("eject")) settings.eject = parse_eject(*eject);
    return settings;
}

}  // namespace gatehouse::upstream
