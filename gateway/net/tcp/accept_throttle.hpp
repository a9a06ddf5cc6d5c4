#pragma once

#include "base/time.hpp"

namespace gatehouse::net {

// Decides how a listening socket's queue is worked off, one round for each pass of its loop over all that is
// ready. It owns no socket.
//
// Usually all who wait are let in, however long the queue. But when clients give up while they wait, more
// come than can be served, and even refusing them all would take the time that serves the others. Then it has
// the queue made short, so that the kernel turns the excess away, and lets in only as many as the loop can
// catch up with.
class AcceptThrottle {
public:
    static constexpr int batch_size = 32;
    static constexpr int short_queue = 16;

    struct Round {
        int to_take;
        int to_admit;                          // Of those; the rest are reset.
        bool looks_for_abandoned_connections;  // They are dropped unread.
    };

    // `caught_up_at` is when the loop last saw all that was ready, which includes this socket unless it
    // `was_unwatched`.
    Round begin_round(TimePoint now, TimePoint caught_up_at, bool was_unwatched = false);
    void end_round(int taken, int abandoned_connections, bool has_emptied_queue);
    bool is_overrun() const { return is_overrun_; }

private:
    TimePoint round_began_;
    TimePoint calm_at_;  // When the queue was last short.
    TimePoint crowded_at_;
    int abandoned_connections_ = 0;
    bool was_crowded_ = false;  // In the last round.
    bool has_left_some_ = false;
    bool is_overrun_ = false;
};

}  // namespace gatehouse::net
