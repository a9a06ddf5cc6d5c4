#include "upstream/latency.hpp"

#include <algorithm>
#include <cmath>

namespace gatehouse::upstream {
namespace {

using Seconds = std::chrono::duration<double>;

// Below this, differences say more about the gateway's own loop than about a server.
constexpr double shortest = 0.000'1;
constexpr double longest = 60;

}  // namespace

void Latency::record(Duration taken, TimePoint now) {
    add(Seconds{taken}.count(), now);
}

void Latency::record_failure(Duration taken, TimePoint now) {
    add(std::max(Seconds{taken}.count(), 10 * seconds().value_or(0.1)), now);
}

std::optional<double> Latency::seconds() const {
    const double seconds = seconds_.load(std::memory_order_relaxed);
    return seconds > 0 ? std::optional{seconds} : std::nullopt;
}

// A geometric mean, which one outlier does not carry away. A sample after a pause counts for more, so that a
// server which gets little traffic recovers with few requests.
void Latency::add(double seconds, TimePoint now) {
    const double sample = std::clamp(seconds, shortest, longest);
    const double before = this->seconds().value_or(sample);
    const double share =
        std::clamp(Seconds{now - measured_at_.load(std::memory_order_relaxed)} / 2s, 0.2, 0.8);
    seconds_.store(before * std::pow(sample / before, share), std::memory_order_relaxed);
    measured_at_.store(now, std::memory_order_relaxed);
}

}  // namespace gatehouse::upstream
