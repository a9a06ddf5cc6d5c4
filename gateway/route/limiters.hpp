#pragma once

// A route's breaker, bulkhead and retry budget. Their settings are the snapshot's; their state outlives it.

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/memory/living.hpp"
#include "resilience/breaker.hpp"
#include "resilience/bulkhead.hpp"
#include "resilience/retry.hpp"
#include "telemetry/meter.hpp"

namespace gatehouse::route {

struct Forward;
struct Route;

template <typename State, typename Settings>
struct Limiter {
    Settings settings;
    std::string name;
    bool is_shared = false;  // Routes name it. Otherwise each has its own, under the route's name.
    std::shared_ptr<State> state;
};

using RouteBreaker = Limiter<resilience::Breaker, resilience::BreakerSettings>;
using RouteBulkhead = Limiter<resilience::Bulkhead, resilience::BulkheadSettings>;

// Reads [breakers] and [bulkheads], and then each route's choice. The limiters have no state yet.
class LimitersParser {
public:
    // `scope` goes before each name.
    LimitersParser(config::Section& root, const std::string& scope);
    void read(Forward& forward, config::Section& route) const;

private:
    std::map<std::string, RouteBreaker> breakers_;
    std::map<std::string, RouteBulkhead> bulkheads_;
};

// For the loader thread, and for the control thread, which makes the automatic routes.
class LivingLimiters {
public:
    // Gives a route, its limiters and the arms of its split their state and meters.
    void equip(Route& route, std::size_t workers);
    std::shared_ptr<telemetry::Meter> meter_for(const telemetry::Meter::Labels& labels);

private:
    void equip(Forward& forward, const std::string& route, std::size_t workers);

    Living<telemetry::Meter> meters_;
    Living<resilience::Breaker> breakers_;
    Living<resilience::Bulkhead> bulkheads_;
    Living<resilience::RetryBudget> budgets_;
};

}  // namespace gatehouse::route
