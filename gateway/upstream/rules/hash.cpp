#include <cmath>

#include "base/stable_hash.hpp"
#include "upstream/rule.hpp"

namespace gatehouse::upstream {
namespace {

// Keys fall into slots. For each slot every server draws a waiting time, at a rate of its weight and by
// nothing but its name, and the shortest wins. So a slot changes hands only when its owner leaves or a
// newcomer wins it.
class ByHash final : public Rule {
public:
    explicit ByHash(Candidates servers) : servers_{servers} {}

    // The keys of a server that is out spread over the others, each always to the same.
    const Server* choose(const Pick& pick) override {
        constexpr std::uint64_t max_draws = 32;
        if (seeds_.empty()) prepare();
        for (std::uint64_t draws = 0; draws < max_draws; ++draws) {
            const Server* const server = owner_of(stable_mix(pick.key, draws) % slot_count);
            if (pick.accepts(*server)) return server;
        }
        return winner_of(pick.key, [&](const Server& server) { return pick.accepts(server); });
    }

private:
    static constexpr std::size_t slot_count = 32768;
    static constexpr std::size_t max_without_memory = 16;

    // Not before the first request, since most services of a large registry get none.
    void prepare() {
        for (const Server* const server : servers_) seeds_.push_back(stable_hash(server->name));
        if (servers_.size() > max_without_memory) owners_.resize(slot_count);
    }

    const Server* owner_of(std::size_t slot) {
        const auto anyone = [](const Server& /*server*/) { return true; };
        if (owners_.empty()) return winner_of(slot, anyone);
        if (owners_[slot] == nullptr) owners_[slot] = winner_of(slot, anyone);
        return owners_[slot];
    }

    template <typename Test>
    const Server* winner_of(std::uint64_t slot, Test takes_part) const {
        const Server* winner = nullptr;
        double best_time = std::numeric_limits<double>::infinity();
        for (std::size_t index = 0; index < servers_.size(); ++index) {
            const double draw = fraction_from(stable_mix(seeds_[index], slot));
            const double weight = servers_[index]->instance.weight;
            // The logarithm is at least this, which spares most of them.
            if (1 - draw >= best_time * weight) continue;
            const double time = -std::log(draw) / weight;
            if (time >= best_time || !takes_part(*servers_[index])) continue;
            best_time = time;
            winner = servers_[index];
        }
        return winner;
    }

    Candidates servers_;
    std::vector<std::uint64_t> seeds_;
    std::vector<const Server*> owners_;
};

}  // namespace

RuleMaker prepare_hash(Candidates servers) {
    return [servers](std::size_t /*worker*/) { return std::make_unique<ByHash>(servers); };
}

}  // namespace gatehouse::upstream
