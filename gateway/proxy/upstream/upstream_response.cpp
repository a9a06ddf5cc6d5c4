// What a call does with what its backend sends.

#include "net/tcp/connection.hpp"
#include "proxy/upstream/upstream_request.hpp"

namespace gatehouse::proxy {
namespace {

using http::Flow;
using Outcome = BreakerPermits::Outcome;

// A probe whose gRPC stream has lasted this long is a success.
constexpr Duration probe_stream_time = 1s;

// A backend that is told the caller's deadline resets the stream then, by a clock that rounds.
constexpr Duration deadline_slack = 2ms;

}  // namespace

Flow UpstreamRequest::head(http::ResponseHead& head) {
    if (head.is_interim()) {
        context_.owner.on_interim(head);
        return Flow::go;
    }
    if (context_.request.head.would_mistake_for_tunnel(head.status)) {
        give_up(Failure::upstream_protocol);
        return Flow::go;
    }
    timeouts_.end_stage();
    const bool has_failed = is_failure(head);
    const bool asks_for_retry = forward_.retry.statuses.has(head.status);
    selector_.note_answer(has_failed || asks_for_retry);
    const auto wait = asks_for_retry ? claim_retry(Failure::upstream_status) : std::nullopt;
    if (has_failed || wait) {
        note_whether_excused(Failure::upstream_status);
        is_excused_ = is_excused_ || !has_failed;
        last_failure_ = Failure::upstream_status;
        record_attempt(last_failure_, head.status);
    }
    // Even a wait of no time lets a short answer end, which keeps its connection.
    if (wait) {
        back_off(*wait);
        return Flow::go;
    }

    place_.leave();
    if (forward_.rewrite_location) request_.make_location_public(head.headers, server());
    if (has_failed) {
        held_.head = std::move(head);
        state_ = State::holding;
        fail(Failure::upstream_status);
        return Flow::go;
    }
    record_attempt(std::nullopt, head.status);
    // How a gRPC call went is in its trailers.
    if (!context_.request.is_grpc || !head.has_body) permits_.report(Outcome::success);
    if (permits_.is_probe()) slow_probe_.start(probe_stream_time);
    state_ = State::relaying;
    context_.owner.on_response(head);
    return Flow::go;
}

Flow UpstreamRequest::body(std::string_view chunk) {
    if (state_ == State::relaying) return context_.owner.on_response_body(chunk);
    if (state_ == State::backing_off) return Flow::go;
    held_.body.append(chunk);
    return held_.body.size() > net::Connection::high_water ? Flow::pause : Flow::go;
}

void UpstreamRequest::end(const http::Headers& trailers) {
    backend_.note_end();
    selector_.leave();
    if (state_ == State::holding) held_.trailers = trailers.deep_copy();
    if (state_ != State::relaying) return;
    permits_.report(has_failure_grpc_status(trailers) ? Outcome::failure : Outcome::success);
    context_.owner.on_response_end(trailers);
}

void UpstreamRequest::resume() {
    if (!context_.upload.is_going_to(backend_)) return;
    context_.upload.resume(backend_);
    adjust_timeout();
    context_.owner.on_upload_progress();
}

void UpstreamRequest::abort(Failure why) {
    backend_.note_abort();
    if (state_ == State::backing_off) return;
    note_whether_excused(why);
    selector_.leave();
    open_upload_.unlink();
    context_.upload.stop_sending_to(backend_);
    if (state_ == State::holding) {
        held_.failure = why;
        return;
    }

    const std::optional<TimePoint> deadline = context_.request.deadline;
    if (deadline && now() >= *deadline - deadline_slack &&
        !(state_ == State::relaying && backend_.has_received_end()))
        return context_.owner.reject(Failure::deadline_exceeded);
    if (state_ == State::attempting) return retry_or_fail(why);
    if (!backend_.has_received_end()) {
        context_.history.attempts.back().failure = why;
        log_failure(why);
        // A stream that both sides let fall silent says nothing about the backend.
        if (why != Failure::idle_timeout && !is_excused_) permits_.report(Outcome::failure);
    }
    context_.owner.on_broken_off(why);
}

void UpstreamRequest::release() {
    state_ = State::relaying;
    context_.owner.on_response(held_.head);
    Flow flow = Flow::go;
    held_.body.for_each([&](std::string_view run) {
        if (state_ == State::relaying) flow = context_.owner.on_response_body(run);
        return true;
    });
    held_.body.clear();
    if (state_ != State::relaying) return;

    if (held_.trailers) return context_.owner.on_response_end(*held_.trailers);
    if (held_.failure) return context_.owner.on_broken_off(*held_.failure);
    if (flow == Flow::go) backend_.resume();
}

bool UpstreamRequest::is_failure(const http::ResponseHead& head) const {
    return forward_.failure_statuses.has(head.status) || has_failure_grpc_status(head.headers);
}

bool UpstreamRequest::has_failure_grpc_status(const http::Headers& fields) const {
    const auto status = context_.request.is_grpc ? http::grpc::status_in(fields) : std::nullopt;
    return status && *status < forward_.failure_grpc_statuses.size() &&
           forward_.failure_grpc_statuses[*status];
}

void UpstreamRequest::on_slow_probe() {
    if (state_ == State::relaying) return permits_.report(Outcome::success);
    if (!context_.upload.has_ended()) permits_.give_up_probe();
}

}  // namespace gatehouse::proxy
