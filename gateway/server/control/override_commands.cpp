#include "server/control/override_commands.hpp"

#include <fmt/core.h>

#include "config/units.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::server {
namespace {

using Report = boost::json::object;

Report put(Overrides& overrides, Overrides::Override wanted, const std::string& message) {
    return overrides.set(std::move(wanted)) ? report_of(true, message)
                                            : report_of(false, "there are too many overrides");
}

Report change_drain(const Command& command, Overrides& overrides, const discovery::Discovery& discovery) {
    const upstream::Service* service = nullptr;
    std::vector<std::string> known;
    for (const auto& each : discovery.services()) {
        const std::string& name = known.emplace_back(each.service->name());
        if (name == command["service"] ||
            (service == nullptr && equal_ignoring_case(name, command["service"])))
            service = each.service;
    }
    const auto endpoint = upstream::parse_server_address(command["address"]);
    if (!endpoint)
        return report_of(false, fmt::format(R"("{}" is not a server's address: {})", command["address"],
                                            endpoint.error().message));
    Overrides::Override drain{"drain", service == nullptr ? command["service"] : service->name(),
                              endpoint->text()};
    const std::string subject = fmt::format("server {} of service {}", drain.value, drain.target);
    const bool is_undrain = command["command"] == "undrain";
    if (is_undrain && overrides.clear(drain)) return report_of(true, subject + " gets requests again");
    if (service == nullptr) return report_of(false, no_such("service", drain.target, known));

    const auto server = std::ranges::find(service->servers(), drain.value, &upstream::Server::name);
    const bool is_listed = server != service->servers().end();
    const Overrides::Override* const earlier = overrides.find(drain);
    if (earlier == nullptr && command["is_repeated"] == "true")
        return report_of(false, subject + " has been undrained meanwhile");
    if (!is_listed && earlier == nullptr) return report_of(false, "there is no " + subject);
    if (is_undrain) return report_of(true, subject + " was not drained");
    drain.server = is_listed ? (*server)->state : earlier->server;
    const bool is_last = std::ranges::all_of(service->servers(), [&](const auto& other) {
        return other->name == drain.value || overrides.find({"drain", drain.target, other->name}) != nullptr;
    });
    Report report =
        put(overrides, drain,
            subject + " is drained" + (is_last ? "; the service has no other, so its requests fail" : ""));
    report["active"] = drain.server ? drain.server->requests_in_flight() : 0;
    return report;
}

Report change_breaker(const Command& command, Overrides& overrides, const route::Routes& routes) {
    const Overrides::Override hold{"breaker", command["route"], command["state"]};
    if (hold.value != "open" && hold.value != "closed" && hold.value != "auto")
        return report_of(false, "a breaker is open, closed or auto");
    std::map<std::string, const route::RouteBreaker*> breakers;
    routes.for_each([&](const route::Route& route) {
        breakers.try_emplace(route.name());
        route.for_each_breaker([&](std::string_view arm, const route::RouteBreaker& breaker) {
            breakers[breaker_target(route, arm)] = &breaker;
        });
    });
    const std::string subject = "the breaker of " + hold.target;
    const bool was_held = overrides.clear(hold);
    const auto found = breakers.find(hold.target);
    if (found == breakers.end() || found->second == nullptr) {
        if (was_held) return report_of(hold.value == "auto", subject + " is gone");
        return report_of(false, found == breakers.end()
                                    ? no_such("route", hold.target, config::names_in(breakers))
                                    : "route " + hold.target + " has no breaker");
    }

    for (const auto& [target, breaker] : breakers) {
        if (breaker != nullptr && breaker->state == found->second->state)
            overrides.clear({hold.kind, target});
    }
    const std::string sharing =
        found->second->is_shared ? fmt::format(", for all routes that share {}", found->second->name) : "";
    if (hold.value == "auto") return report_of(true, fmt::format("{} decides by itself{}", subject, sharing));
    return put(overrides, hold, fmt::format("{} is held {}{}", subject, hold.value, sharing));
}

Report change_log_level(const Command& command, Overrides& overrides, const route::Routes& routes,
                        TimePoint now) {
    Overrides::Override level{"log-level", command["route"], command["level"]};
    const std::string subject =
        level.target.empty() ? "the log level" : "the log level of route " + level.target;
    std::vector<std::string> known{""};
    std::string still_own;
    routes.for_each([&](const route::Route& route) {
        known.push_back(route.name());
        if (level.target.empty() && overrides.find({level.kind, route.name()}) != nullptr)
            still_own = "; --route " + route.name() + " still has its own";
    });
    if (level.value == "auto" && overrides.clear(level))
        return report_of(true, subject + " is the configuration's again" + still_own);
    if (std::ranges::count(known, level.target) == 0)
        return report_of(false, no_such("route", level.target, known));
    if (level.value == "auto") return report_of(true, subject + " is the configuration's" + still_own);
    if (!telemetry::level_named(level.value))
        return report_of(false, "a level is debug, info, warn, error or auto");

    const auto time = config::parse_duration(command["for"]);
    if (time) level.until = now + *time;
    return put(overrides, level,
               fmt::format("{} is {}{}", subject, level.value,
                           time ? " for " + config::format_duration(*time) : ""));
}

}  // namespace

Report change_overrides(const Command& command, Overrides& overrides, const route::Routes& routes,
                        discovery::Discovery& discovery, TimePoint now) {
    const boost::json::array before = overrides.to_json();
    Report report = command["command"] == "breaker"     ? change_breaker(command, overrides, routes)
                    : command["command"] == "log-level" ? change_log_level(command, overrides, routes, now)
                                                        : change_drain(command, overrides, discovery);
    if (overrides.to_json() == before) return report;
    log::info("by command: {}", text_of(report["message"]));
    overrides.apply_to(routes);
    discovery.drain(overrides.drained());
    return report;
}

}  // namespace gatehouse::server
