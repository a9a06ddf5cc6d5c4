#include "upstream/health_settings.hpp"

#include "http/message/uri.hpp"

namespace gatehouse::upstream {
namespace {

Result<std::string> parse_grpc_service(const std::string& name) {
    if (name.size() > 127) return Error{"a service's name may have up to 127 characters"};
    return name;
}

}  // namespace

HealthSettings parse_health(config::Section section, Extensions& plugins) {
    HealthSettings health;
    const auto path = section.find_unless_false({"path", "The path that a healthy server answers with 2xx"});
    const auto grpc =
        section.find_unless_false({"grpc", "Asks by gRPC's health protocol: true, or a service's name"});
    const auto plugin = section.find_unless_false({"plugin", "The plugin that checks a server"});
    if (plugin) health.custom = plugins.check(*plugin);
    if (plugin && (path || grpc))
        plugin->error(R"(cannot go with "path" or "grpc"; keep one, or set the other to false)");
    if (path) health.target = path->parsed_quoting(http::parse_origin_target).value_or("");
    if (grpc) health.grpc_service = grpc->is_true() ? "" : grpc->parsed(parse_grpc_service);
    if (path && grpc) grpc->error(R"(cannot go with "path"; keep one, or set the other to false)");

    section.read({"interval", "The time between two checks of a server"}, health.interval, 10ms);
    section.read({"timeout", "How long a check may take"}, health.timeout);
    section.read({"rise", "Passed checks in a row that bring a server back"}, health.rise, {1, 1000});
    section.read({"fall", "Failed checks in a row that take a server out"}, health.fall, {1, 1000});
    if (!section.reject_unknown_keys() && !path && !grpc && !plugin)
        section.error(R"(needs "path", such as path = "/actuator/health", or grpc = true)");
    return health;
}

}  // namespace gatehouse::upstream
