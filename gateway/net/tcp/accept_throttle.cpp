#include "net/tcp/accept_throttle.hpp"

namespace gatehouse::net {
namespace {

constexpr Duration long_wait = 250ms;
constexpr Duration slow_pass = 100ms;

}  // namespace

AcceptThrottle::Round AcceptThrottle::begin_round(TimePoint now, TimePoint caught_up_at, bool was_unwatched) {
    // A crowd is over once the loop has had time for all else and found the queue empty. Until then, the time
    // between rounds is that of a pass.
    if (!was_unwatched && (has_left_some_ ? caught_up_at > round_began_ : caught_up_at >= round_began_))
        was_crowded_ = has_left_some_ = false;
    const bool is_slow = now - caught_up_at >= slow_pass || (was_crowded_ && now - round_began_ >= slow_pass);
    if (!was_crowded_) calm_at_ = now;
    if (!was_crowded_ && now - crowded_at_ >= long_wait) {
        is_overrun_ = false;
        abandoned_connections_ = 0;
    }
    round_began_ = now;
    if (!is_overrun_) return {batch_size, batch_size, now - calm_at_ >= long_wait};
    // What the long queue still holds goes quickly.
    return {has_left_some_ ? 16 * batch_size : batch_size, is_slow ? 1 : batch_size, true};
}

void AcceptThrottle::end_round(int taken, int abandoned_connections, bool has_emptied_queue) {
    has_left_some_ = !has_emptied_queue;
    was_crowded_ = has_left_some_ || taken >= short_queue;
    if (was_crowded_) crowded_at_ = round_began_;
    abandoned_connections_ += abandoned_connections;
    is_overrun_ = is_overrun_ || abandoned_connections_ >= batch_size;
    if (is_overrun_) abandoned_connections_ = 0;
}

}  // namespace gatehouse::net
