#include "admin/overview.hpp"

namespace gatehouse::admin {

telemetry::Meter::Reading read_meters_of(const route::Route& route) {
    telemetry::Meter::Reading sum;
    route.for_each_meter([&](telemetry::Meter& meter) { sum += meter.read(); });
    return sum;
}

std::string_view health_of(const upstream::Server& server, const upstream::Service& service, TimePoint now) {
    if (service.is_drained(server)) return "drained";
    if (!server.state->is_healthy) return "unhealthy";
    if (server.state->ejection.is_out(now)) return "ejected";
    return server.instance.is_in_doubt ? "in_doubt" : "up";
}

}  // namespace gatehouse::admin
