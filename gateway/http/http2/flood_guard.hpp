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

    // Streams that are cut short make work for backends too, so no amount of data pays for them.
    static constexpr std::int64_t cut_allowance = 2400;
    static constexpr std::int64_t cost_of_a_cut = 4;

    enum class Event : std::int8_t {
        oversized_head = -100,
        // Enough for the frame itself and the PING that gRPC sends after it.
        data_received = 3,
        // Enough for two window updates and a PING.
        data_sent = 3,
    };

    void note(Event event) { add(static_cast<std::int64_t>(event)); }
    void note_completed_stream() { earn(12); }
    void note_stream_cut_short() { left_for_cuts_ -= cost_of_a_cut; }

    // Each costs one.
    void note_frames(int count, TimePoint now) {
        constexpr Duration step = Duration{1s} / earned_each_second;
        const std::int64_t steps = (now - counted_up_to_) / step;
        counted_up_to_ += steps * step;
        earn(steps);
        add(-count);
    }

    // To be asked once those frames have been dealt with, and have earned what they can.
    bool is_spent() const { return left_ < 0 || left_for_cuts_ < 0; }

private:
    void add(std::int64_t amount) { left_ = std::min(left_ + amount, allowance); }

    void earn(std::int64_t amount) {
        add(amount);
        left_for_cuts_ = std::min(left_for_cuts_ + amount, cut_allowance);
    }

    std::int64_t left_ = allowance;
    std::int64_t left_for_cuts_ = cut_allowance;
    TimePoint counted_up_to_;
};

}  // namespace gatehouse::http::http2
