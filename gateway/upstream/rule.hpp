#pragma once

// Balancing rules. Each is one file in rules/, and one row in rule.cpp.

#include <functional>
#include <memory>
#include <span>

#include "base/random.hpp"
#include "config/setting.hpp"
#include "upstream/pick.hpp"

namespace gatehouse::upstream {

// Servers among which a rule chooses. Not empty, and alive as long as the rule.
using Candidates = std::span<const Server* const>;

// One worker's way of choosing. Its cost does not grow with the number of servers, while most will do.
class Rule : Pinned {
public:
    virtual ~Rule() = default;
    // Null only if `pick` accepts none.
    virtual const Server* choose(const Pick& pick) = 0;
};

// Holds what the workers' rules share, and makes one for each.
using RuleMaker = std::function<std::unique_ptr<Rule>(std::size_t worker)>;

class CustomRule;
class Extensions;

struct RuleType {
    RuleMaker (*prepare)(Candidates servers);
    bool needs_key = false;
    bool needs_latency = false;
    std::shared_ptr<const CustomRule> custom;  // In the place of `prepare`.

    bool operator==(const RuleType&) const = default;
};

RuleMaker prepare_round_robin(Candidates servers);
RuleMaker prepare_random(Candidates servers);
RuleMaker prepare_least_loaded(Candidates servers);
RuleMaker prepare_response_time(Candidates servers);
RuleMaker prepare_hash(Candidates servers);

std::optional<RuleType> parse_rule(const config::Setting& setting, Extensions& plugins);

// Each server as often as its weight asks, evenly spread.
using Rotation = std::vector<const Server*>;
std::shared_ptr<const Rotation> make_rotation(Candidates servers);

// A server that `is_wanted`: one of `entries` as `next_number` leads, or if that keeps missing, any.
template <typename Test, typename Numbers>
const Server* draw(Candidates entries, Candidates servers, Test is_wanted, Numbers next_number) {
    constexpr int max_draws = 32;
    for (int draws = 0; draws < max_draws; ++draws) {
        const Server* const server = entries[((next_number() >> 32U) * entries.size()) >> 32U];
        if (is_wanted(*server)) return server;
    }
    const std::size_t first = next_number() % servers.size();
    for (std::size_t step = 0; step < servers.size(); ++step) {
        const Server* const server = servers[(first + step) % servers.size()];
        if (is_wanted(*server)) return server;
    }
    return nullptr;
}

}  // namespace gatehouse::upstream
