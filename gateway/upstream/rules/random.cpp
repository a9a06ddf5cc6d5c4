#include "upstream/rule.hpp"

namespace gatehouse::upstream {
namespace {

class AtRandom final : public Rule {
public:
    AtRandom(Candidates servers, std::shared_ptr<const Rotation> rotation)
        : servers_{servers}, rotation_{std::move(rotation)} {}

    const Server* choose(const Pick& pick) override {
        return draw(
            *rotation_, servers_, [&](const Server& server) { return pick.accepts(server); }, random_number);
    }

private:
    Candidates servers_;
    std::shared_ptr<const Rotation> rotation_;
};

}  // namespace

RuleMaker prepare_random(Candidates servers) {
    return [servers, rotation = make_rotation(servers)](std::size_t /*worker*/) {
        return std::make_unique<AtRandom>(servers, rotation);
    };
}

}  // namespace gatehouse::upstream
