#include "resilience/retry.hpp"

#include "config/section.hpp"

namespace gatehouse::resilience {

RetrySettings parse_retry(const config::Setting& setting) {
    if (setting.is_false()) return {.attempts = 1};
    RetrySettings retry;
    config::Section section = setting.section();
    section.read("attempts", retry.attempts, {1, RetrySettings::most_attempts});
    section.read("non_idempotent", retry.non_idempotent);
    section.read_size("replay_buffer", retry.replay_buffer, {0, 64_MiB});
    section.reject_unknown_keys();
    return retry;
}

}  // namespace gatehouse::resilience
