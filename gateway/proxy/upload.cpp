#include "proxy/upload.hpp"

namespace gatehouse::proxy {

using http::Flow;

void Upload::take(std::string_view chunk) {
    size_ += chunk.size();
    if (mirror_request_ && !mirror_request_->take(chunk)) mirror_request_ = nullptr;
    if (state_ != State::holding) drop_copy_if_too_large();
    if (is_whole_) copy_.append(chunk);
    if (state_ != State::holding) send(chunk);
}

void Upload::end(const http::Headers& trailers) {
    ended_ = true;
    if (!trailers.empty()) trailers_ = trailers.deep_copy();
    if (state_ != State::holding) send_end();
    if (mirror_request_) MirrorRequest::send(std::move(mirror_request_));
}

void Upload::mirror_to(std::unique_ptr<MirrorRequest> mirror_request) {
    bool fits = mirror_request != nullptr;
    copy_.for_each([&](std::string_view run) { return fits = fits && mirror_request->take(run); });
    if (fits && ended_) return MirrorRequest::send(std::move(mirror_request));
    if (fits) mirror_request_ = std::move(mirror_request);
}

void Upload::send_to(http::StreamLink& backend, Flow flow, std::size_t replay_limit,
                     const route::HeaderEdits* edits) {
    edits_ = edits;
    backend_ = &backend;
    ++attempt_;
    replay_limit_ = replay_limit;
    state_ = State::holding;
    if (flow == Flow::go) resume(backend);
}

void Upload::resume(const http::StreamLink& backend) {
    if (!is_going_to(backend)) return;
    if (std::exchange(state_, State::flowing) == State::holding && !send_copy()) return;
    if (waits_for_client()) client_.resume();
}

// Both are false if the backend was given up meanwhile.
bool Upload::send(std::string_view chunk) {
    const unsigned attempt = attempt_;
    const Flow flow = backend_->body(chunk);
    if (attempt != attempt_) return false;
    if (flow == Flow::pause) state_ = State::paused;
    return true;
}

bool Upload::send_copy() {
    bool is_wanted = true;
    ++copy_readers_;
    copy_.for_each([&](std::string_view run) { return is_wanted = send(run); });
    --copy_readers_;
    if (!is_wanted) return false;
    drop_copy_if_too_large();
    if (ended_) send_end();
    return true;
}

void Upload::stop_sending_to(const http::StreamLink& backend) {
    if (is_going_to(backend)) detach();
}

void Upload::detach() {
    backend_ = nullptr;
    ++attempt_;
    state_ = State::holding;
}

std::pair<std::string, std::optional<http::Headers>> Upload::give_back() {
    mirror_request_ = nullptr;
    std::string body;
    copy_.for_each([&](std::string_view run) {
        body += run;
        return true;
    });
    copy_.clear();
    size_ = 0;
    if (!std::exchange(ended_, false)) return {std::move(body), std::nullopt};
    return {std::move(body), std::exchange(trailers_, {})};
}

void Upload::stop_keeping_copy() {
    replay_limit_ = 0;
    if (state_ != State::holding) drop_copy_if_too_large();
}

void Upload::send_end() {
    http::Headers trailers = trailers_.deep_copy();
    if (edits_ != nullptr) edits_->remove_from_trailers(trailers);
    backend_->end(trailers);
}

void Upload::drop_copy_if_too_large() {
    if (size_ <= replay_limit_ || copy_readers_ > 0) return;
    is_whole_ = false;
    copy_.clear();
}

}  // namespace gatehouse::proxy
