#include "upstream/rule.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "upstream/extensions.hpp"

namespace gatehouse::upstream {

std::optional<RuleType> parse_rule(const config::Setting& setting, Extensions& plugins) {
    if (setting.is(config::Value::Kind::table)) {
        config::Section section = setting.section();
        const auto name = section.require({"plugin", "The plugin that chooses a server"}, R"("my-rule")");
        return RuleType{
            .prepare = prepare_random, .needs_key = true, .custom = name ? plugins.rule(*name) : nullptr};
    }
    return setting.choice<RuleType>({
        {"round_robin", {prepare_round_robin}},
        {"random", {prepare_random}},
        {"least_loaded", {prepare_least_loaded}},
        {"response_time", {.prepare = prepare_response_time, .needs_latency = true}},
        {"hash", {.prepare = prepare_hash, .needs_key = true}},
    });
}

// A server of weight w takes its turns at 1/2w, 3/2w, 5/2w... of the way round.
std::shared_ptr<const Rotation> make_rotation(Candidates servers) {
    std::uint32_t divisor = 0;
    for (const Server* const server : servers) divisor = std::gcd(divisor, server->instance.weight);

    std::vector<std::pair<double, std::size_t>> turns;
    for (std::size_t index = 0; index < servers.size(); ++index) {
        const std::uint32_t weight = servers[index]->instance.weight / divisor;
        for (std::uint32_t turn = 0; turn < weight; ++turn) turns.emplace_back((turn + 0.5) / weight, index);
    }
    std::ranges::sort(turns);

    auto rotation = std::make_shared<Rotation>();
    rotation->reserve(turns.size());
    for (const auto& [place, index] : turns) rotation->push_back(servers[index]);
    return rotation;
}

}  // namespace gatehouse::upstream
