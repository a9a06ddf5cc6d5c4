#include "upstream/rule.hpp"

namespace gatehouse::upstream {
namespace {

class RoundRobin final : public Rule {
public:
    // Workers start at different servers, so that even a few requests are spread.
    RoundRobin(Candidates servers, std::shared_ptr<const Rotation> rotation, std::size_t worker)
        : servers_{servers}, rotation_{std::move(rotation)}, next_turn_{worker % rotation_->size()} {}

    // Passed-over turns are used up, or the server after an ejected one would get all of its share.
    const Server* choose(const Pick& pick) override {
        const auto is_accepted = [&](const Server* server) { return pick.accepts(*server); };
        for (std::size_t turns = 1; turns <= rotation_->size(); ++turns) {
            const Server* const server = (*rotation_)[next_turn_];
            if (++next_turn_ == rotation_->size()) next_turn_ = 0;
            if (is_accepted(server)) return server;
            // Large weights make a long way round, which must not be gone in vain.
            if (turns == 2 * servers_.size() && std::ranges::none_of(servers_, is_accepted)) break;
        }
        return nullptr;
    }

private:
    Candidates servers_;
    std::shared_ptr<const Rotation> rotation_;
    std::size_t next_turn_;
};

}  // namespace

RuleMaker prepare_round_robin(Candidates servers) {
    return [servers, rotation = make_rotation(servers)](std::size_t worker) {
        return std::make_unique<RoundRobin>(servers, rotation, worker);
    };
}

}  // namespace gatehouse::upstream
