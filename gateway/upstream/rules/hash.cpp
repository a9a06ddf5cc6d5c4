#include <limits>

#include "base/stable_hash.hpp"
#include "upstream/rule.hpp"

namespace gatehouse::upstream {
namespace {

// Keys fall into slots. Each server makes an endless series of claims on slots, at a rate of its weight and
// by nothing but its name, and a slot belongs to the earliest claim. So a slot changes hands only when its
// owner leaves or a newcomer wins it.
std::shared_ptr<const Rotation> deal_slots(Candidates servers) {
    constexpr std::size_t slot_count = 32768;
    auto owners = std::make_shared<Rotation>(slot_count);
    std::vector<double> claimed_at(slot_count, std::numeric_limits<double>::infinity());
    std::vector<std::uint64_t> claims_made(servers.size());
    double total_weight = 0;
    for (const Server* const server : servers) total_weight += server->instance.weight;

    // Once every slot has a claim from before the horizon, no later one can matter.
    const double stride = slot_count / total_weight;
    for (int strides = 1; std::ranges::count(*owners, nullptr) > 0; ++strides) {
        for (std::size_t index = 0; index < servers.size(); ++index) {
            const std::uint64_t seed = stable_hash(servers[index]->name);
            for (std::uint64_t& number = claims_made[index];; ++number) {
                const std::uint64_t bits = stable_mix(seed, number);
                const double time =
                    (static_cast<double>(number) + fraction_from(bits)) / servers[index]->instance.weight;
                if (time >= strides * stride) break;
                const std::size_t slot = bits % slot_count;
                if (time >= claimed_at[slot]) continue;
                claimed_at[slot] = time;
                (*owners)[slot] = servers[index];
            }
        }
    }
    return owners;
}

class ByHash final : public Rule {
public:
    ByHash(Candidates servers, std::shared_ptr<const Rotation> slots)
        : servers_{servers}, slots_{std::move(slots)} {}

    // The keys of a server that is out spread over the others, each always to the same.
    const Server* choose(const Pick& pick) override {
        std::uint64_t tries = 0;
        return draw(
            *slots_, servers_, [&](const Server& server) { return pick.accepts(server); },
            [&] { return stable_mix(pick.key, tries++); });
    }

private:
    Candidates servers_;
    std::shared_ptr<const Rotation> slots_;
};

}  // namespace

RuleMaker prepare_hash(Candidates servers) {
    return [servers, slots = deal_slots(servers)](std::size_t /*worker*/) {
        return std::make_unique<ByHash>(servers, slots);
    };
}

}  // namespace gatehouse::upstream
