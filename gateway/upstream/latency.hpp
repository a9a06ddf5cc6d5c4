#pragma once

#include <atomic>
#include <optional>

#include "base/time.hpp"

namespace gatehouse::upstream {

// How long a server has lately taken to answer. Shared by the workers without a lock: of two samples at the
// same moment, one may be lost.
class Latency {
public:
    void record(Duration taken, TimePoint now);
    // Counts as slow however quick it was, or a server that fails at once would draw all traffic.
    void record_failure(Duration taken, TimePoint now);
    // Nothing before the first sample.
    std::optional<double> seconds() const;

private:
    void add(double seconds, TimePoint now);

    std::atomic<double> seconds_{0};
    std::atomic<TimePoint> measured_at_{TimePoint{}};
};

}  // namespace gatehouse::upstream
