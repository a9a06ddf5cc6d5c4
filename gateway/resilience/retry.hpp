#pragma once

#include <cstddef>

#include "base/failure.hpp"
#include "config/setting.hpp"
#include "config/units.hpp"

namespace gatehouse::resilience {

struct RetrySettings {
    static constexpr int most_attempts = 10;

    int attempts = 3;  // Counts the first.
    bool non_idempotent = false;
    std::size_t replay_buffer = 64_KiB;
};

// A table, or false for a single attempt.
RetrySettings parse_retry(const config::Setting& setting);

}  // namespace gatehouse::resilience
