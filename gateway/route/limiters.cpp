#include "route/limiters.hpp"

#include <fmt/core.h>

#include "route/route.hpp"

namespace gatehouse::route {
namespace {

template <typename AnyLimiter, typename Parser>
void read_shared(std::map<std::string, AnyLimiter>& limiters, const config::Section& section,
                 const std::string& scope, Parser parse) {
    for (const config::Setting& entry : section.entries())
        limiters[entry.key()] = {parse(entry.section()), scope + entry.key(), true};
}

template <typename AnyLimiter, typename Parser>
std::optional<AnyLimiter> read_limiter(const config::Setting& setting,
                                       const std::map<std::string, AnyLimiter>& shared, Parser parse) {
    if (setting.is_false()) return std::nullopt;
    if (setting.is_true()) return AnyLimiter{};
    if (!setting.is(config::Value::Kind::string)) return AnyLimiter{parse(setting.section())};
    const AnyLimiter* const named = setting.look_up(shared, setting.key());
    return named == nullptr ? std::nullopt : std::optional{*named};
}

template <typename State, typename Settings, typename... Arguments>
void find_state(Limiter<State, Settings>& limiter, const std::string& route, Living<State>& living,
                Arguments... arguments) {
    if (!limiter.is_shared) limiter.name = route;
    limiter.state =
        living.find_or_make((limiter.is_shared ? "shared:" : "route:") + limiter.name, arguments...);
}

}  // namespace

LimitersParser::LimitersParser(config::Section& root, const std::string& scope) {
    read_shared(breakers_, root.section({"breakers", "Circuit breakers that routes share, by name"}), scope,
                resilience::parse_breaker);
    read_shared(bulkheads_, root.section({"bulkheads", "Bulkheads that routes share, by name"}), scope,
                resilience::parse_bulkhead);
}

void LimitersParser::read(Forward& forward, config::Section& route) const {
    const auto breaker = route.find({"breaker", "The route's circuit breaker, or a shared one's name"});
    forward.breaker = breaker ? read_limiter(*breaker, breakers_, resilience::parse_breaker)
                              : RouteBreaker{resilience::parse_breaker(route.section("breaker"))};
    if (const auto bulkhead =
            route.find_unless_false({"bulkhead", "Limits the requests in progress, or names a shared limit"}))
        forward.bulkhead = read_limiter(*bulkhead, bulkheads_, resilience::parse_bulkhead);
}

void LivingLimiters::equip(Route& route, std::size_t workers) {
    const auto service_of = [](const Arm& arm) { return arm.server_set ? arm.server_set->service() : ""; };
    auto* const forward = dynamic_cast<Forward*>(route.target.get());
    const bool has_one_service = forward != nullptr && !forward->arms.empty() && !forward->is_split();
    route.meter = meter_for({route.name(), "", has_one_service ? service_of(forward->arms.front()) : ""});
    if (forward == nullptr) return;
    equip(*forward, route.name(), workers);
    if (!forward->is_split()) return;
    for (Arm& arm : forward->arms) arm.meter = meter_for({route.name(), arm.name, service_of(arm)});
}

std::shared_ptr<telemetry::Meter> LivingLimiters::meter_for(const telemetry::Meter::Labels& labels) {
    const auto& [route, arm, service] = labels;
    return meters_.find_or_make(fmt::format("{}:{}{}:{}{}", route.size(), route, arm.size(), arm, service),
                                labels);
}

void LivingLimiters::equip(Forward& forward, const std::string& route, std::size_t workers) {
    if (forward.bulkhead) find_state(*forward.bulkhead, route, bulkheads_, workers);
    if (forward.retry.budget_percent && forward.retry.attempts > 1)
        forward.budget = budgets_.find_or_make(route);
    if (!forward.breaker) return;
    find_state(*forward.breaker, route, breakers_);
    if (!forward.is_split()) return;
    for (Arm& arm : forward.arms) {
        arm.breaker = {
            .settings = forward.breaker->settings,
            .name = route + '/' + arm.name,
            .state = breakers_.find_or_make(fmt::format("arm:{}:{}{}", route.size(), route, arm.name))};
    }
}

}  // namespace gatehouse::route
