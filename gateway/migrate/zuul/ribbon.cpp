#include "migrate/zuul/ribbon.hpp"

#include "base/text/text.hpp"
#include "migrate/hystrix.hpp"
#include "migrate/services.hpp"
#include "migrate/spring/live_text.hpp"
#include "resilience/retry.hpp"

namespace gatehouse::migrate {
namespace {

constexpr Duration ribbon_timeout = 1s;

struct RibbonRule {
    std::string_view class_name;
    std::string_view balance;
    std::string_view difference;
};
constexpr auto ribbon_rules = std::to_array<RibbonRule>({
    {"RoundRobinRule", "round_robin"},
    {"AvailabilityFilteringRule", "round_robin"},
    {"RetryRule", "round_robin"},
    {"ZoneAvoidanceRule", "round_robin"},
    {"RandomRule", "random"},
    {"BestAvailableRule", "least_loaded", "the least loaded of three random servers is chosen, not of all"},
    {"WeightedResponseTimeRule", "response_time", "the weights follow recent latency, not a lifetime's mean"},
});

std::string class_name_in(Property setting) {
    const std::string name = setting.text();
    return name.substr(name.rfind('.') + 1);
}

}  // namespace

RibbonClient::RibbonClient(Property root, std::string service)
    : root_{root},
      service_{std::move(service)},
      own_{service_.empty() ? root["ribbon"] : root[service_]["ribbon"]} {}

Property RibbonClient::operator[](std::string_view key) const {
    return netflix_setting(own_[key] ? own_ : root_["ribbon"], key);
}

Duration RibbonClient::connect_timeout() const {
    return (*this)["ConnectTimeout"].duration().value_or(ribbon_timeout);
}

void RibbonClient::write_service(Toml& service) const {
    const auto own = [&](std::string_view key) { return netflix_setting(own_, key); };
    if (own("ConnectTimeout"))
        service.set("connect_timeout", Toml::duration(connect_timeout()), own("ConnectTimeout"));
    if (const auto secure = own("IsSecure").boolean())
        service.set("tls", Toml::boolean(*secure), own("IsSecure"));
    if (const auto most = own("MaxConnectionsPerHost").integer()) {
        service.table("pool").set("max_connections", Toml::number(*most), own("MaxConnectionsPerHost"));
        own("MaxConnectionsPerHost")
            .changed("a request beyond it gets 503 and does not wait; raise it if that happens");
    }
    const Property ping = own("NFLoadBalancerPingClassName");
    if (class_name_in(ping) == "PingUrl") {
        service.table("health").set("path", Toml::text("/"), ping);
        const Property interval = (*this)["NFLoadBalancerPingInterval"];
        service.table("health").set("interval", Toml::duration(interval.duration(1s).value_or(30s)),
                                    interval);
        ping.changed("any 2xx passes; if Java code gave it a path, put that in health.path");
    } else if (lists("DummyPing,NoOpPing,NIWSDiscoveryPing", class_name_in(ping))) {
        ping.translated("it needs no setting");
    }
    write_balancing(service);
    write_ejection(service);
}

void RibbonClient::write_balancing(Toml& service) const {
    const auto own = [&](std::string_view key) { return netflix_setting(own_, key); };
    const Property rule = own("NFLoadBalancerRuleClassName");
    const auto* const known = std::ranges::find(ribbon_rules, class_name_in(rule), &RibbonRule::class_name);
    if (known == ribbon_rules.end()) {
        rule.left_out(
            "it is a rule written in Java, so servers take turns; choose a balance, or write a plugin");
    } else {
        service.set("balance", Toml::text(known->balance), rule);
        if (!known->difference.empty()) rule.changed(std::string{known->difference});
    }
    if (const auto most = own("ActiveConnectionsLimit").integer())
        service.set("max_active", Toml::number(*most), own("ActiveConnectionsLimit"));
    if (const auto affinity = own("EnableZoneAffinity").boolean())
        service.set("zone_affinity", Toml::boolean(*affinity), own("EnableZoneAffinity"));
    if (const Property zone = root_["eureka.instance.metadataMap.zone"];
        zone && own("EnableZoneExclusivity").boolean() == true)
        service.table("subset")
            .table("metadata")
            .set("zone", Toml::live(zone.live()), own("EnableZoneExclusivity"));
    if (const Property filter = own("NIWSServerListFilterClassName");
        class_name_in(filter) == "ServerListSubsetFilter") {
        const Property size = (*this)["ServerListSubsetFilter.size"];
        service.table("subset").set("size", Toml::number(size.integer().value_or(20)), size);
        filter.changed("the subset is stable, and does not shed its worst servers");
    }
}

void RibbonClient::write_ejection(Toml& service) const {
    const Property niws = root_["niws.loadbalancer"][service_.empty() ? "default" : service_];
    const Property count = netflix_setting(niws, "connectionFailureCountThreshold");
    if (const auto after = count.integer()) service.table("eject").set("after", Toml::number(*after), count);
    for (const auto& [key, name] : {std::pair{"base", "circuitTripTimeoutFactorSeconds"},
                                    std::pair{"max", "circuitTripMaxTimeoutSeconds"}}) {
        const Property setting = netflix_setting(niws, name);
        if (const auto time = setting.duration(1s))
            service.table("eject").set(key, Toml::duration(*time), setting);
    }
}

bool RibbonClient::has_list(bool uses_eureka) const {
    const Property list_class = (*this)["NIWSServerListClassName"];
    const bool asks_for_list = class_name_in(list_class) == "ConfigurationBasedServerList";
    if (asks_for_list || class_name_in(list_class) == "DiscoveryEnabledNIWSServerList")
        list_class.translated();
    return (root_["ribbon.eureka.enabled"].boolean() == false || !uses_eureka || asks_for_list) &&
           (*this)["listOfServers"];
}

void RibbonClient::write_source(Toml& service, bool uses_eureka) const {
    const Property servers = (*this)["listOfServers"];
    if (!has_list(uses_eureka)) {
        servers.left_out(
            "it had no effect while Ribbon asked Eureka; put it in the service's servers if you want it");
    } else {
        service.erase("servers");
        Services::list_servers(service, servers.words(), servers);
    }
    const Property alias = netflix_setting(own_, "DeploymentContextBasedVipAddresses");
    if (alias && service.find("servers") == nullptr) service.set("name", Toml::live(alias.live()), alias);
}

void RibbonClient::write_route(DraftRoute& route, bool is_retryable) const {
    const RibbonClient& ribbon = *this;
    const HystrixCommand command{root_, service_};
    const auto tries = [&](std::string_view key, std::int64_t usual) {
        return 1 + std::clamp<std::int64_t>(ribbon[key].integer().value_or(usual), 0, 30);
    };
    const std::int64_t attempts = tries("MaxAutoRetries", 0) * tries("MaxAutoRetriesNextServer", 1);
    const Duration read =
        std::clamp<Duration>(ribbon["ReadTimeout"].duration().value_or(ribbon_timeout), 0s, 24h);
    const Duration whole =
        command.timeout((std::clamp<Duration>(connect_timeout(), 0s, 24h) + read) * attempts);

    const bool retries = is_retryable && attempts > 1;
    const bool is_read_first = !retries && read > 0s && read < whole;
    const Duration limit = is_read_first ? read : whole;
    route.keys
        .set("response_timeout",
             limit == forever || limit <= 0s ? Toml::boolean(false) : Toml::duration(limit),
             is_read_first ? ribbon["ReadTimeout"] : command.timeout_setting())
        .comment = is_read_first ? "Ribbon's ReadTimeout" : "Hystrix's timeout";
    if (is_read_first)
        command.timeout_setting().translated(
            "Ribbon's ReadTimeout is shorter, so that is the response_timeout");

    if (retries) {
        Toml& retry = route.keys.table("retry");
        retry.set("attempts",
                  Toml::number(std::min<std::int64_t>(attempts, resilience::RetrySettings::max_attempts)));
        if (attempts > resilience::RetrySettings::max_attempts)
            ribbon["MaxAutoRetriesNextServer"]
                .or_else(ribbon["MaxAutoRetries"])
                .changed("there are at most 10 attempts");
        if (tries("MaxAutoRetries", 0) > 1)
            ribbon["MaxAutoRetries"].changed("a retry goes to another server if there is one");
        const Property all = ribbon["OkToRetryOnAllOperations"];
        all.boolean() == true ? retry.set("non_idempotent", Toml::boolean(true), all)
                              : retry.set("methods", Toml::words({"GET"}));
        const Property statuses = ribbon["retryableStatusCodes"];
        for (const std::string& status : statuses.words())
            retry.items("statuses")
                .add(Toml::number(parse_spring_integer(plain_text(status)).value_or(0)), statuses);
        if (read > 0s) retry.set("attempt_timeout", Toml::duration(read), ribbon["ReadTimeout"]);
    } else {
        route.keys.set("retry", Toml::boolean(false)).comment = "Zuul did not retry";
    }
    for (const char* const key : {"MaxAutoRetries", "MaxAutoRetriesNextServer", "OkToRetryOnAllOperations"})
        ribbon[key].translated("retry, on the routes that are retryable");
    route.keys.set("failure_statuses", Toml::list()).comment = "to Hystrix, any answer was a success";
    route.keys.set("breaker", command.breaker());
    route.keys.set("bulkhead", bulkhead());
}

Toml RibbonClient::bulkhead() const {
    const Property zuul = root_["zuul"];
    const HystrixCommand command{root_, service_};
    const Property strategy =
        (service_.empty() ? Property{} : root_["hystrix.command"][service_]["execution.isolation.strategy"])
            .or_else(zuul["ribbonIsolationStrategy"]);
    const bool uses_threads = equal_ignoring_case(strategy.text(), "thread");
    const bool has_own_pool = uses_threads && zuul["threadPool.useSeparateThreadPools"].boolean() == true;
    strategy.translated("bulkhead");
    if (uses_threads && !has_own_pool)
        strategy.changed(
            "all services shared one pool, and now each has a bulkhead of that size; lower it if that is too "
            "much");
    if (has_own_pool) zuul["threadPool.threadPoolKeyPrefix"].translated();

    const Property own = service_.empty() ? Property{} : zuul["eureka"][service_]["semaphore.maxSemaphores"];
    const std::string pool =
        zuul["threadPool.threadPoolKeyPrefix"].text() + (service_.empty() ? "default" : service_);
    return command.bulkhead(own.or_else(zuul["semaphore.maxSemaphores"]), uses_threads,
                            has_own_pool ? pool : "RibbonCommand");
}

}  // namespace gatehouse::migrate
