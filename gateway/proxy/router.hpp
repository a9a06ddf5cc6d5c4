#pragma once

#include "proxy/held_response.hpp"
#include "proxy/replay_buffer.hpp"

namespace gatehouse::proxy {

class UpstreamRequest;

// Has the serving route's target serve a request, and when that fails, its fallbacks. It always answers.
//
// Each attempt and each fallback is sent the request afresh, on a new stream, at the end of the turn in which
// the last one ended. A fallback with filters of its own gets a FilterChain and another router after that,
// since its retries must send the body as those filters leave it. This one then only passes events on.
class Router final : public http::Stage {
public:
    // What the client gets if no fallback serves.
    struct FirstFailure {
        UpstreamInfo upstream;
        HeldResponse* response = nullptr;
    };

    explicit Router(StreamInfo& info) : info_{info} {}
    Router(StreamInfo& info, FirstFailure first, bool has_whole_body)
        : info_{info}, body_{has_whole_body}, first_{first} {}

private:
    enum class Phase : std::uint8_t {
        forwarding,    // The target has the request, and has not answered.
        retrying,      // Between two streams to one target.
        falling_back,  // Between two routes.
        failing,       // No fallback is left.
        answering,     // The response is settled.
        delegating,    // To a fallback's filters.
        over,
    };

    http::Flow head(http::RequestHead& head) override;
    http::Flow body(const Chunk& chunk) override;
    void end(const http::Headers& trailers) override;
    void abort(Failure why) override;
    void reject(Failure why) override;
    void describe(http::Holding& holding) const override;
    http::Flow on_response_head(http::ResponseHead& head) override;
    void on_response_end(const http::Headers& trailers) override;
    void on_upstream_resume() override;
    void on_upstream_abort(Failure why) override;

    void serve();
    void forward(route::BackendRequest& request);
    void send_to(http::Stage& next, http::RequestHead& head, std::size_t max_kept);
    void let_body_flow();
    void answer_from(http::Stage& responder);
    void fail(Failure why);
    std::optional<route::RouteMatch> next_fallback() const;
    void answer_with_failure();
    void take_next_step();
    void delegate_to_filters();
    void discard_held_response();
    void start_mirror();
    void send_mirror_if_due();

    StreamInfo& info_;
    ReplayBuffer body_;
    ReplayBuffer::Attachment attachment_;
    http::Stage* target_ = nullptr;  // The first of the stages that lead to `upstream_request_`.
    UpstreamRequest* upstream_request_ = nullptr;
    Phase phase_ = Phase::forwarding;
    bool has_started_mirror_ = false;
    FirstFailure first_;
    std::unique_ptr<MirrorRequest> mirror_;
    net::Task next_step_{[this] { take_next_step(); }};
};

}  // namespace gatehouse::proxy
