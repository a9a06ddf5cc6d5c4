#include <numeric>

#include "base/stable_hash.hpp"
#include "upstream/rule.hpp"

namespace gatehouse::upstream {
namespace {

// Draws from a wheel on which each server has room by its weight and speed, and which is redrawn now and
// then.
class ResponseTime final : public Rule {
public:
    explicit ResponseTime(Candidates servers)
        : servers_{servers},
          shares_(servers.size()),
          wheel_(std::max<std::size_t>(256, 2 * servers.size())) {}

    const Server* choose(const Pick& pick) override {
        if (pick.now >= next_redraw_) {
            next_redraw_ = pick.now + 100ms;
            measure_shares(pick.now);
            redraw_wheel();
        }
        return draw(
            wheel_, servers_, [&](const Server& server) { return pick.accepts(server); }, random_number);
    }

private:
    static constexpr double least_share = 0.01;

    // A server that has not been measured counts as the fastest, so it soon is.
    void measure_shares(TimePoint now) {
        constexpr double unknown = 1e9;
        double fastest = unknown;
        for (const Server* const server : servers_) {
            if (server->state->is_in(now))
                fastest = std::min(fastest, server->state->latency.seconds().value_or(unknown));
        }
        std::ranges::transform(servers_, shares_.begin(), [&](const Server* server) {
            const double speed = fastest / server->state->latency.seconds().value_or(fastest);
            return server->instance.weight * std::clamp(speed, least_share, 1.0);
        });
    }

    // The random offset gives a share that is smaller than one entry its due over time.
    void redraw_wheel() {
        const double step = std::reduce(shares_.begin(), shares_.end()) / static_cast<double>(wheel_.size());
        double position = step * fraction_from(random_number());
        std::size_t index = 0;
        for (const Server*& entry : wheel_) {
            while (position > shares_[index] && index + 1 < shares_.size()) position -= shares_[index++];
            entry = servers_[index];
            position += step;
        }
    }

    Candidates servers_;
    std::vector<double> shares_;
    std::vector<const Server*> wheel_;
    TimePoint next_redraw_;
};

}  // namespace

RuleMaker prepare_response_time(Candidates servers) {
    return [servers](std::size_t /*worker*/) { return std::make_unique<ResponseTime>(servers); };
}

}  // namespace gatehouse::upstream
