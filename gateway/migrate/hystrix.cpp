#include "migrate/hystrix.hpp"

#include <fmt/core.h>

namespace gatehouse::migrate {

Property netflix_setting(Property group, std::string_view key) {
    const Property setting = group[key];
    if (setting.has_value() && !setting.key().ends_with(key)) {
        setting.changed(
            fmt::format(R"(it had no effect, since only the spelling "{}" was read; now it has)", key));
    }
    return setting;
}

HystrixCommand::HystrixCommand(Property root, const std::string& key)
    : hystrix_{root["hystrix"]}, own_{key.empty() ? Property{} : hystrix_["command"][key]} {}

Property HystrixCommand::operator[](std::string_view name) const {
    return netflix_setting(own_[name] ? own_ : hystrix_["command.default"], name);
}

Duration HystrixCommand::timeout(Duration usual) const {
    if ((*this)["execution.timeout.enabled"].boolean() == false) return forever;
    const Duration set = timeout_setting().duration().value_or(0s);
    return set > 0s ? set : usual;
}

Toml HystrixCommand::breaker() const {
    const HystrixCommand& command = *this;
    if (command["circuitBreaker.forceOpen"].boolean() == true)
        command["circuitBreaker.forceOpen"].left_out("hold it open with: gatehouse breaker ROUTE open");
    if (command["circuitBreaker.enabled"].boolean() == false ||
        command["circuitBreaker.forceClosed"].boolean() == true)
        return Toml::boolean(false);

    Toml breaker{.key = "breaker"};
    for (const auto& [key, name] : {std::pair{"min_requests", "circuitBreaker.requestVolumeThreshold"},
                                    std::pair{"error_percent", "circuitBreaker.errorThresholdPercentage"}}) {
        if (const auto number = command[name].integer())
            breaker.set(key, Toml::number(*number), command[name]);
    }
    for (const auto& [key, name] : {std::pair{"window", "metrics.rollingStats.timeInMilliseconds"},
                                    std::pair{"open_for", "circuitBreaker.sleepWindowInMilliseconds"}}) {
        if (const auto time = command[name].duration())
            breaker.set(key, Toml::duration(*time), command[name]);
    }
    breaker.set("count_rejections", Toml::boolean(true));
    return breaker;
}

Toml HystrixCommand::bulkhead(Property semaphores, bool uses_threads, const std::string& pool) const {
    Toml bulkhead{.key = "bulkhead"};
    if (!uses_threads) {
        // What the caller gives comes before the default command's.
        const Property limit =
            netflix_setting(own_, "execution.isolation.semaphore.maxConcurrentRequests").or_else(semaphores);
        hystrix_["command.default.execution.isolation.semaphore"].left_out(
            "it had no effect, since zuul.semaphore.max-semaphores comes first; change "
            "bulkhead.max_concurrent if you want it");
        bulkhead.set("max_concurrent", Toml::number(limit.integer().value_or(100)), limit);
        return bulkhead;
    }
    const auto of_pool = [&](std::string_view name) {
        const Property own = hystrix_["threadpool"][pool];
        return netflix_setting(own[name] ? own : hystrix_["threadpool.default"], name);
    };
    const bool grows = of_pool("allowMaximumSizeToDivergeFromCoreSize").boolean() == true;
    const std::int64_t core = of_pool("coreSize").integer().value_or(10);
    const std::int64_t most = grows ? of_pool("maximumSize").integer().value_or(10) : core;
    bulkhead.set("max_concurrent", Toml::number(std::max(core, most)),
                 of_pool(most > core ? "maximumSize" : "coreSize"));
    if (const std::int64_t queue = of_pool("maxQueueSize").integer().value_or(-1); queue > 0) {
        const std::int64_t threshold = of_pool("queueSizeRejectionThreshold").integer().value_or(5);
        bulkhead.set("queue", Toml::number(std::min(queue, threshold)), of_pool("maxQueueSize"));
    }
    return bulkhead;
}

}  // namespace gatehouse::migrate
