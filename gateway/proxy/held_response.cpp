#include "proxy/held_response.hpp"

#include "net/tcp/connection.hpp"

namespace gatehouse::proxy {

using http::Flow;

Flow HeldResponse::head(http::RequestHead& head) {
    if (!held_) return open_stream(next_, head);
    release();
    return Flow::pause;
}

void HeldResponse::abort(Failure why) {
    held_ ? downstream_.note_abort() : Stage::abort(why);
}

void HeldResponse::discard() {
    if (std::exchange(held_, nullptr)) upstream_.cancel();
}

Flow HeldResponse::on_response_body(const Chunk& chunk) {
    if (!held_) return downstream_.body(chunk);
    held_->body.keep(chunk);
    return held_->body.size() > net::Connection::high_water ? Flow::pause : Flow::go;
}

void HeldResponse::on_response_end(const http::Headers& trailers) {
    if (held_) {
        held_->trailers = trailers.deep_copy();
        return;
    }
    downstream_.end(trailers);
    // The rest of the request went to the fallbacks.
    if (was_released_) downstream_.cancel();
}

void HeldResponse::on_upstream_abort(Failure why) {
    if (!held_) return downstream_.abort(why);
    held_->failure = why;
}

void HeldResponse::release() {
    const std::unique_ptr<Held> held = std::move(held_);
    was_released_ = true;
    Flow flow = downstream_.head(held->head);
    held->body.for_each([&](const Chunk& chunk) {
        flow = downstream_.body(chunk);
        return true;
    });
    if (held->trailers) return on_response_end(*held->trailers);
    if (held->failure) return downstream_.abort(*held->failure);
    if (flow == Flow::go) upstream_.resume();
}

}  // namespace gatehouse::proxy
