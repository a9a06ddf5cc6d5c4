#pragma once

#include <cstdint>

#include "base/memory/byte_queue.hpp"
#include "http/stream.hpp"
#include "proxy/mirror_request.hpp"
#include "route/edits/header_edits.hpp"

namespace gatehouse::proxy {

// A request's body on its way to whichever backend is being tried. It is held while none is ready, and a
// copy is kept for the next attempt for as long as it is small.
class Upload : Pinned {
public:
    explicit Upload(http::StreamLink& client) : client_{client} {}

    // From the client.
    // More is wanted while waits_for_client().
    void take(std::string_view chunk);
    void end(const http::Headers& trailers);

    // Sends `backend` the body from its start, once it is ready; `flow` is what it said to the head. The
    // trailers are kept from undoing `edits`.
    void send_to(http::StreamLink& backend, http::Flow flow, std::size_t replay_limit,
                 const route::HeaderEdits* edits = nullptr);
    // Both do nothing unless `backend` is the current one.
    void resume(const http::StreamLink& backend);
    void stop_sending_to(const http::StreamLink& backend);
    // Sends no more to whichever it is, and holds what comes, with the client paused.
    void detach();
    // Starts over, and returns what it had: the body, and the trailers if that had ended. It is replayable,
    // and going nowhere.
    std::pair<std::string, std::optional<http::Headers>> give_back();
    // Gives it the whole body too, and then sends it. It is replayable.
    void mirror_to(std::unique_ptr<MirrorRequest> mirror_request);
    // There will be no other attempt.
    void stop_keeping_copy();

    // Whether no backend has been ready for it in this attempt.
    bool has_yet_to_begin() const { return state_ == State::holding; }
    bool has_been_offered() const { return attempt_ > 0; }
    bool has_ended() const { return ended_; }
    bool is_replayable() const { return is_whole_; }
    bool is_going_to(const http::StreamLink& backend) const { return backend_ == &backend; }
    // Whether the client, not the backend, is what the body is waiting for.
    bool waits_for_client() const { return !ended_ && state_ == State::flowing; }
    std::uint64_t size() const { return size_; }

private:
    enum class State : std::uint8_t { holding, flowing, paused };

    bool send(std::string_view chunk);
    bool send_copy();
    void send_end();
    void drop_copy_if_too_large();

    http::StreamLink& client_;
    http::StreamLink* backend_ = nullptr;
    const route::HeaderEdits* edits_ = nullptr;
    std::unique_ptr<MirrorRequest> mirror_request_;
    ByteQueue copy_;
    http::Headers trailers_;
    std::size_t replay_limit_ = 0;
    std::uint64_t size_ = 0;
    // A backend may answer or fail from within any call that sends to it.
    unsigned attempt_ = 0;
    unsigned copy_readers_ = 0;
    State state_ = State::holding;
    bool is_whole_ = true;
    bool ended_ = false;
};

}  // namespace gatehouse::proxy
