#include "proxy/replay_buffer.hpp"

namespace gatehouse::proxy {

using http::Flow;

void ReplayBuffer::append(const Chunk& chunk) {
    size_ += chunk.size();
    drop_if_too_large();
    if (is_whole_) kept_.keep(chunk);
    if (state_ < State::flowing) return;
    is_sending_ = true;
    if (reader_->body(chunk) == Flow::pause && state_ == State::flowing) state_ = State::paused;
    is_sending_ = false;
}

void ReplayBuffer::end(const http::Headers& trailers) {
    has_ended_ = true;
    if (!trailers.empty()) trailers_ = trailers.deep_copy();
    if (state_ >= State::flowing) reader_->end(trailers_);
}

ReplayBuffer::Attachment ReplayBuffer::attach(http::StreamLink& reader, std::size_t max_kept) {
    if (!is_whole_ || state_ != State::detached || is_sending_) return nullptr;
    reader_ = &reader;
    max_kept_ = max_kept;
    state_ = State::attached;
    return Attachment{this};
}

void ReplayBuffer::resume() {
    if (state_ == State::paused) state_ = State::flowing;
    if (state_ == State::attached) replay();
}

void ReplayBuffer::replay() {
    Flow flow = Flow::go;
    state_ = State::replaying;
    is_sending_ = true;
    kept_.for_each([&](const Chunk& chunk) {
        flow = reader_->body(chunk);
        return state_ == State::replaying;
    });
    is_sending_ = false;
    if (state_ != State::replaying) return;
    state_ = flow == Flow::go ? State::flowing : State::paused;
    drop_if_too_large();
    if (has_ended_) reader_->end(trailers_);
}

void ReplayBuffer::stop_keeping() {
    max_kept_ = 0;
    drop_if_too_large();
}

// What a reader has yet to be sent stays, whatever its size.
void ReplayBuffer::drop_if_too_large() {
    if (size_ <= max_kept_ || state_ < State::flowing || is_sending_) return;
    is_whole_ = false;
    kept_.clear();
}

}  // namespace gatehouse::proxy
