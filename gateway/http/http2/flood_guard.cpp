#include "http/http2/flood_guard.hpp"

namespace gatehouse::http::http2 {

std::string_view FloodGuard::take_frames(std::string_view& input, TimePoint now) {
    constexpr int frames_at_a_time = 128;
    constexpr Duration step = Duration{1s} / earned_each_second;
    const std::int64_t steps = (now - counted_up_to_) / step;
    counted_up_to_ += steps * step;
    earn(steps);

    // A frame starts with three bytes of length, and has six more before its payload.
    const std::string_view whole = input;
    for (int frames = 0;;) {
        const std::size_t skipped = std::min(bytes_to_skip_, input.size());
        bytes_to_skip_ -= skipped;
        input.remove_prefix(skipped);
        if (input.empty() || frames == frames_at_a_time) return whole.substr(0, whole.size() - input.size());

        length_ = length_ * 256 + static_cast<unsigned char>(input.front());
        input.remove_prefix(1);
        if (++length_bytes_ < 3) continue;
        bytes_to_skip_ = 6 + length_;
        length_ = length_bytes_ = 0;
        ++frames;
        add(-1);
    }
}

}  // namespace gatehouse::http::http2
