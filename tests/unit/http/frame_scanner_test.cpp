#include "http/http2/frame_scanner.hpp"

#include "catch.hpp"
#include "dice.hpp"

namespace gatehouse::http::http2 {
namespace {

enum FrameType : char { data_frame = 0, headers_frame = 1, reset_frame = 3, window_update_frame = 8 };
constexpr char end_stream = 1;

std::string frame(FrameType type, char flags, char stream) {
    return std::string{0, 0, 4, type, flags, 0, 0, 0, stream} + "\1\1\1\1";
}

// How many frames begin before the end, or up to the first one on a closed stream.
std::pair<int, bool> scan_in_pieces(const std::string& frames, Dice& dice) {
    FrameScanner scanner;
    const std::string sent = std::string(24, 'P') + frames;
    int count = 0;
    for (std::string_view piece : dice.split(sent, 30)) {
        while (!piece.empty()) {
            const FrameScanner::Frames taken = scanner.take(piece);
            count += taken.count;
            if (taken.ends_on_a_closed_stream) return {count, true};
        }
    }
    return {count, false};
}

TEST_CASE("a message may not go on after its end or its reset, however the frames are split") {
    Dice dice{1};
    const std::string opening = frame(headers_frame, 0, 1) + frame(headers_frame, end_stream, 3);
    for (int round = 0; round < 200; ++round) {
        const auto after = [&](const std::string& more) { return scan_in_pieces(opening + more, dice); };
        REQUIRE(after(frame(data_frame, 0, 1) + frame(window_update_frame, 0, 3)) == std::pair{4, false});
        REQUIRE(after(frame(reset_frame, 0, 3) + frame(reset_frame, 0, 3)) == std::pair{4, false});
        REQUIRE(after(frame(data_frame, 0, 3) + frame(data_frame, 0, 1)) == std::pair{3, true});
        REQUIRE(after(frame(reset_frame, 0, 1) + frame(headers_frame, 0, 1)) == std::pair{4, true});
    }
}

TEST_CASE("the last request that a scanner may take keeps its body") {
    const std::string preface(24, 0);
    const std::string first = preface + frame(headers_frame, 0, 1) + frame(data_frame, end_stream, 1);
    const std::string both = first + frame(headers_frame, 0, 3);
    std::string_view input = both;
    FrameScanner scanner;
    CHECK(scanner.take(input, 1).bytes == first);
    CHECK(input == frame(headers_frame, 0, 3));
}

}  // namespace
}  // namespace gatehouse::http::http2
