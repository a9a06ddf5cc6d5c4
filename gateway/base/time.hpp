#pragma once

#include <chrono>

namespace gatehouse {

using namespace std::chrono_literals;

// Policies never read a clock: whoever calls them passes the time in.
using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::system_clock::time_point;

// A timeout that is switched off. Small enough to add to any TimePoint.
constexpr Duration forever = std::chrono::years{100};

constexpr double in_seconds(Duration duration) {
    return std::chrono::duration<double>{duration}.count();
}

}  // namespace gatehouse
