#include "resilience/retry.hpp"

#include "config/section.hpp"
#include "http/message/methods.hpp"

namespace gatehouse::resilience {
namespace {

void read_backoff(RetrySettings& retry, config::Section section) {
    retry.first_backoff = 25ms;
    section.read("base", retry.first_backoff);
    retry.longest_backoff = 10 * std::min<Duration>(retry.first_backoff, 1h);
    section.read("max", retry.longest_backoff, retry.first_backoff);
    section.reject_unknown_keys();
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
    section.read("attempts", retry.attempts, {1, RetrySettings::most_attempts});
    retry.statuses.read(section, "statuses");
    section.read("non_idempotent", retry.non_idempotent);
    if (const auto methods = section.find("methods")) retry.methods = http::parse_methods(methods->items());
    if (retry.methods) section.note_effect("methods", [&] { return *retry.methods; });
    section.read_size("replay_buffer", retry.replay_buffer, {0, 64_MiB});
    if (const auto percent = section.find("budget_percent"))
        retry.budget_percent = percent->is_false() ? std::nullopt : percent->integer({0, 1000});
    section.note_effect("budget_percent", [&] { return retry.budget_percent; });
    section.read_timeout("attempt_timeout", retry.attempt_timeout);
    if (const auto backoff = section.find_unless_false("backoff")) read_backoff(retry, backoff->section());
    section.reject_unknown_keys();
    return retry;
}

bool RetryBudget::take_retry(std::uint64_t percent, TimePoint now) {
    const auto [total, retries] = sent_.sum(window, now);
    if (retries >= std::max(always_allowed, (total - retries) * percent / 100)) return false;
    sent_.add(true, window, now);
    return true;
}

}  // namespace gatehouse::resilience
