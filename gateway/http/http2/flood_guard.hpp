#pragma once

#include <algorithm>
#include <cstdint>

#include "base/time.hpp"

namespace gatehouse::http::http2 {

// A client's allowance for making work that leads to nothing. Frames spend it; time and useful traffic earn
// it back. So no kind of frame needs a limit of its own, and a busy client never meets this one.
class FloodGuard {
public:
    static constexpr std::int64_t allowance = 4000;
    static constexpr std::int64_t earned_each_second = 400;

    enum class Event : std::int8_t {
        frame_received = -1,
        stream_cut_short = -4,
        oversized_head = -100,
        // Enough for the frame itself and the PING that gRPC sends after it.
        data_received = 2,
        // Enough for two window updates and a PING.
        data_sent = 3,
        stream_completed = 12,
    };

    void note(Event event) { add(static_cast<std::int64_t>(event)); }

    void advance(TimePoint now) {
        constexpr Duration step = Duration{1s} / earned_each_second;
        const std::int64_t steps = (now - counted_up_to_) / step;
        counted_up_to_ += steps * step;
        add(steps);
    }

    bool is_spent() const { return left_ < 0; }

private:
    void add(std::int64_t amount) { left_ = std::min(left_ + amount, allowance); }

    std::int64_t left_ = allowance;
    TimePoint counted_up_to_;
};

}  // namespace gatehouse::http::http2
