#pragma once

#include <memory>

#include "base/memory/byte_queue.hpp"
#include "http/stream.hpp"

namespace gatehouse::proxy {

// A request's body, for one reader at a time. It is held while no reader is ready, and kept for the next one
// for as long as it is small. A reader gets it from its start, or not at all.
class ReplayBuffer : Pinned {
    struct Detach {
        void operator()(ReplayBuffer* buffer) const { buffer->state_ = State::detached; }
    };

public:
    // The body goes to a reader for as long as it has this. It may let go from within any call to it.
    using Attachment = std::unique_ptr<ReplayBuffer, Detach>;

    explicit ReplayBuffer(bool is_whole = true) : is_whole_{is_whole} {}

    // More is wanted while waits_for_client().
    void append(const Chunk& chunk);
    void end(const http::Headers& trailers);

    // Nothing is sent until resume(). Null if the body is not whole, or is still another's.
    [[nodiscard]] Attachment attach(http::StreamLink& reader, std::size_t max_kept);
    // The reader is ready, or has room again.
    void resume();
    // There will be no other reader.
    void stop_keeping();

    bool is_whole() const { return is_whole_; }
    bool has_ended() const { return has_ended_; }
    // Whether the client, not the reader, is what the body is waiting for.
    bool waits_for_client() const { return !has_ended_ && state_ == State::flowing; }
    std::size_t kept() const { return kept_.size(); }
    std::uint64_t size() const { return size_; }

private:
    // From `flowing` on, the reader has all that has come.
    enum class State : std::uint8_t { detached, attached, replaying, flowing, paused };

    void replay();
    void drop_if_too_large();

    ByteQueue kept_;
    http::StreamLink* reader_ = nullptr;
    http::Headers trailers_;
    std::size_t max_kept_ = 0;
    std::uint64_t size_ = 0;
    State state_ = State::detached;
    bool is_whole_;
    bool is_sending_ = false;
    bool has_ended_ = false;
};

}  // namespace gatehouse::proxy
