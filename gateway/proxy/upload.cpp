#include "proxy/upload.hpp"

namespace gatehouse::proxy {

using http::Flow;

Flow Upload::take(std::string_view chunk) {
    size_ += chunk.size();
    if (state_ != State::holding) drop_copy_if_too_large();
    if (is_whole_) copy_.append(chunk);
    if (state_ == State::holding) return Flow::pause;

    if (backend_->body(chunk) == Flow::pause) state_ = State::paused;
    return state_ == State::flowing ? Flow::go : Flow::pause;
}

void Upload::end(const http::Headers& trailers) {
    ended_ = true;
    if (!trailers.empty()) trailers_ = trailers.deep_copy();
    if (state_ != State::holding) send_end();
}

void Upload::send_to(http::StreamLink& backend, Flow flow, std::size_t replay_limit,
                     const HeaderEdits* edits) {
    edits_ = edits;
    backend_ = &backend;
    replay_limit_ = replay_limit;
    state_ = State::holding;
    if (flow == Flow::go) resume(backend);
}

void Upload::resume(const http::StreamLink& backend) {
    if (!is_going_to(backend)) return;
    if (std::exchange(state_, State::flowing) == State::holding) {
        copy_.for_each([&](std::string_view run) {
            if (backend_->body(run) == Flow::pause) state_ = State::paused;
            return true;
        });
        drop_copy_if_too_large();
        if (ended_) send_end();
    }
    if (waits_for_client()) client_.resume();
}

void Upload::stop_sending_to(const http::StreamLink& backend) {
    if (!is_going_to(backend)) return;
    backend_ = nullptr;
    state_ = State::holding;
}

void Upload::stop_keeping_copy() {
    replay_limit_ = 0;
    if (state_ != State::holding) drop_copy_if_too_large();
}

void Upload::send_end() {
    backend_->end(edits_ == nullptr ? trailers_.deep_copy() : edits_->permitted_trailers(trailers_));
}

void Upload::drop_copy_if_too_large() {
    if (size_ <= replay_limit_) return;
    is_whole_ = false;
    copy_.clear();
}

}  // namespace gatehouse::proxy
