#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gatehouse::http::http2 {

// Follows a client's frames by their headers, for what nghttp2 drops without a word: any frame, so that the
// flood guard can charge for it, and a message that goes on after its sender has closed the stream.
class FrameScanner {
public:
    struct Frames {
        std::string_view bytes;
        int count = 0;  // Of those that begin in them.
        bool ends_on_a_closed_stream = false;
    };

    // Takes the next few off `input`.
    Frames take(std::string_view& input, int max_heads = INT32_MAX);

private:
    static constexpr std::size_t header_size = 9;

    bool follow(const unsigned char* header);

    std::size_t bytes_to_skip_ = 24;  // The client's preface.
    std::array<char, header_size> partial_header_{};
    std::uint8_t partial_size_ = 0;
    // The latest only. Frames on older ones are ignored, as RFC 9113 allows.
    std::array<std::uint32_t, 8> closed_streams_{};
    std::uint32_t highest_closed_ = 0;
    std::uint32_t closings_ = 0;
};

}  // namespace gatehouse::http::http2
