#include "resilience/retry.hpp"

#include "config/section.hpp"
#include "http/message/methods.hpp"

namespace gatehouse::resilience {
namespace {

void read_backoff(RetrySettings& retry, config::Section section) {
    retry.first_backoff = 25ms;
    section.read({"base", "The wait before the first retry, which then doubles"}, retry.first_backoff);
    retry.longest_backoff = 10 * std::min<Duration>(retry.first_backoff, 1h);
    section.read({"max", "The longest wait"}, retry.longest_backoff, retry.first_backoff);
}

}  // namespace

bool RetrySettings::may_repeat(std::string_view method, bool is_idempotent) const {
    return methods ? std::ranges::count(*methods, method) > 0 : is_idempotent || non_idempotent;
}

Duration RetrySettings::backoff(int retry, double chance) const {
    const std::chrono::duration<double> wait = first_backoff * (1.0 + chance / 2) * (1 << (retry - 1));
    return wait < longest_backoff ? std::chrono::duration_cast<Duration>(wait) : longest_backoff;
}

RetrySettings parse_retry(config::Section section) {
    RetrySettings retry;
    section.read({"attempts", "The most attempts, counting the first"}, retry.attempts,
                 {1, RetrySettings::max_attempts});
    retry.statuses.read(section, {"statuses", "The statuses that are retried"});
    section.read({"non_idempotent", "Also repeats a POST or PATCH that may have been processed"},
                 retry.non_idempotent);
    if (const auto methods =
            section.find({"methods", "The only methods that are repeated once they have been sent"}))
        retry.methods = http::parse_methods(methods->items());
    if (retry.methods) section.note_effect("methods", [&] { return *retry.methods; });
    section.read_size({"replay_buffer", "A larger body cannot be sent again"}, retry.replay_buffer,
                      {0, 64_MiB});
    if (const auto percent = section.find({"budget_percent", "The most retries, as a share of the requests"}))
        retry.budget_percent = percent->is_false() ? std::nullopt : percent->integer({0, 1000});
    section.note_effect("budget_percent", [&] { return retry.budget_percent; });
    section.read_timeout({"attempt_timeout", "How long one attempt may wait for a response's head"},
                         retry.attempt_timeout);
    if (const auto backoff = section.find_unless_false({"backoff", "Waits between attempts"}))
        read_backoff(retry, backoff->section());
    return retry;
}

bool RetryBudget::take_retry(std::uint64_t percent, TimePoint now) {
    const auto [total, retries] = sent_.sum(window, now);
    if (retries >= std::max(always_allowed, (total - retries) * percent / 100)) return false;
    sent_.add(true, window, now);
    return true;
}

}  // namespace gatehouse::resilience
