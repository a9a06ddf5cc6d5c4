#pragma once

#include <nghttp2/nghttp2.h>

#include <span>

#include "base/memory/pinned.hpp"

namespace gatehouse::http::http2 {

// One nghttp2 session's allocator, which outlives it. Each stream takes a dozen small blocks, and those come
// from free lists. The session's two large blocks are laid on pages of their own, which an idle one gives
// back.
class SessionMemory : Pinned {
public:
    SessionMemory();

    nghttp2_mem* native() { return &native_; }
    // The session has been made, and with it the large blocks.
    void note_session_made() { is_making_session_ = false; }
    // Only while the session has nothing to write.
    void release_idle_pages();

private:
    struct Callbacks;

    nghttp2_mem native_;
    std::span<std::byte> frame_buffer_;
    std::span<std::byte> stream_table_;
    bool is_making_session_ = true;
};

}  // namespace gatehouse::http::http2
