#include "http/http2/frame_scanner.hpp"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>

namespace gatehouse::http::http2 {

FrameScanner::Frames FrameScanner::take(std::string_view& input, int max_heads) {
    constexpr int frames_at_a_time = 128;
    int heads = 0;
    const char* const start = input.data();
    Frames frames;
    while (!frames.ends_on_a_closed_stream) {
        const std::size_t skipped = std::min(bytes_to_skip_, input.size());
        bytes_to_skip_ -= skipped;
        input.remove_prefix(skipped);
        if (input.empty() || frames.count == frames_at_a_time) break;
        // The last request keeps the frames that follow it.
        if (heads == max_heads && (input.size() < header_size || input[3] == NGHTTP2_HEADERS)) break;

        const char* header = input.data();
        if (partial_size_ == 0 && input.size() >= header_size) {
            input.remove_prefix(header_size);
        } else {
            header = partial_header_.data();
            const std::size_t part = input.copy(&partial_header_[partial_size_], header_size - partial_size_);
            input.remove_prefix(part);
            partial_size_ = static_cast<std::uint8_t>((partial_size_ + part) % header_size);
            if (partial_size_ > 0) break;
        }
        ++frames.count;
        if (header[3] == NGHTTP2_HEADERS) ++heads;
        frames.ends_on_a_closed_stream = !follow(reinterpret_cast<const unsigned char*>(header));
    }
    frames.bytes = {start, input.data()};
    return frames;
}

// False for a part of a message on a stream that the client has closed.
bool FrameScanner::follow(const unsigned char* header) {
    bytes_to_skip_ = boost::endian::load_big_u24(header);
    const unsigned type = header[3];
    const unsigned flags = header[4];
    const std::uint32_t stream = boost::endian::load_big_u32(header + 5) & INT32_MAX;

    const bool is_of_a_message = type == NGHTTP2_DATA || type == NGHTTP2_HEADERS;
    if (is_of_a_message && stream != 0 && stream <= highest_closed_ &&
        std::ranges::find(closed_streams_, stream) != closed_streams_.end())
        return false;
    if (type == NGHTTP2_RST_STREAM || (is_of_a_message && (flags & NGHTTP2_FLAG_END_STREAM) != 0)) {
        closed_streams_[closings_++ % closed_streams_.size()] = stream;
        highest_closed_ = std::max(highest_closed_, stream);
    }
    return true;
}

}  // namespace gatehouse::http::http2
