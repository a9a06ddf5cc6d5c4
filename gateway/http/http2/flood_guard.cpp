#include "http/http2/flood_guard.hpp"

namespace gatehouse::http::http2 {

void FloodGuard::note_input(std::string_view bytes, TimePoint now) {
    constexpr Duration step = Duration{1s} / earned_each_second;
    const std::int64_t steps = (now - counted_up_to_) / step;
    counted_up_to_ += steps * step;
    add(steps);

    // A frame starts with three bytes of length, and has six more before its payload.
    while (!bytes.empty()) {
        const std::size_t skipped = std::min(bytes_to_skip_, bytes.size());
        bytes_to_skip_ -= skipped;
        bytes.remove_prefix(skipped);
        if (bytes.empty()) return;

        length_ = length_ * 256 + static_cast<unsigned char>(bytes.front());
        bytes.remove_prefix(1);
        if (++length_bytes_ < 3) continue;
        bytes_to_skip_ = 6 + length_;
        length_ = length_bytes_ = 0;
        add(-1);
    }
}

}  // namespace gatehouse::http::http2
