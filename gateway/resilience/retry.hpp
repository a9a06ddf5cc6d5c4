#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "config/setting.hpp"
#include "config/units.hpp"
#include "resilience/rolling_count.hpp"
#include "resilience/status_set.hpp"

namespace gatehouse::resilience {

struct RetrySettings {
    static constexpr int max_attempts = 10;

    int attempts = 3;  // Counts the first.
    StatusSet statuses;
    bool non_idempotent = false;
    std::optional<std::vector<std::string>> methods;
    std::size_t replay_buffer = 64_KiB;
    std::optional<std::uint64_t> budget_percent = 20;
    Duration attempt_timeout = forever;
    Duration first_backoff = 0s;
    Duration longest_backoff = 0s;

    // Whether a request that a backend may have acted on can be sent again.
    bool may_repeat(std::string_view method, bool is_idempotent) const;
    // Before retry number `retry`, which counts from 1. `chance` is between 0 and 1.
    Duration backoff(int retry, double chance) const;
};

RetrySettings parse_retry(config::Section section);

// Keeps one route's retries to a share of its requests. For every worker, without a lock.
class RetryBudget {
public:
    void note_request(TimePoint now) { sent_.add(false, window, now); }
    [[nodiscard]] bool take_retry(std::uint64_t percent, TimePoint now);

private:
    static constexpr Duration window = 10s;
    static constexpr std::uint64_t always_allowed = 30;

    RollingCount sent_;
};

}  // namespace gatehouse::resilience
