#include "upstream/rule.hpp"

namespace gatehouse::upstream {
namespace {

// The best of a few is nearly as good as the best of all, and keeps workers from rushing at one server.
class LeastLoaded final : public Rule {
public:
    LeastLoaded(Candidates servers, std::shared_ptr<const Rotation> rotation)
        : servers_{servers}, rotation_{std::move(rotation)} {}

    // The first that is drawn wins a tie, so idle servers share by weight.
    const Server* choose(const Pick& pick) override {
        std::array<const Server*, 3> drawn{};
        const auto is_another = [&](const Server& server) {
            return std::ranges::find(drawn, &server) == drawn.end() && pick.accepts(server);
        };
        const Server* best = nullptr;
        double least = 0;
        for (std::size_t count = 0; count < std::min(drawn.size(), servers_.size()); ++count) {
            const Server* const server = drawn[count] = draw(*rotation_, servers_, is_another, random_number);
            if (server == nullptr) break;
            const double load =
                static_cast<double>(server->state->requests_in_flight()) / server->instance.weight;
            if (load == 0) return server;
            if (best != nullptr && load >= least) continue;
            best = server;
            least = load;
        }
        return best;
    }

private:
    Candidates servers_;
    std::shared_ptr<const Rotation> rotation_;
};

}  // namespace

RuleMaker prepare_least_loaded(Candidates servers) {
    return [servers, rotation = make_rotation(servers)](std::size_t /*worker*/) {
        return std::make_unique<LeastLoaded>(servers, rotation);
    };
}

}  // namespace gatehouse::upstream
