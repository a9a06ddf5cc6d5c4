#include "proxy/call.hpp"

#include "config/units.hpp"
#include "net/connection.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::proxy {
namespace {

using http::Flow;
using Outcome = resilience::Breaker::Outcome;
using Reuse = http::Pools::Reuse;

// A probe that is still uploading after this long must not keep the breaker from recovering.
constexpr Duration probe_upload_time = 100ms;

// A probe whose gRPC stream has lasted this long is a success.
constexpr Duration probe_stream_time = 1s;

// A backend that gives up on a body which the client has kept it waiting for this long is not to blame.
constexpr Duration excusable_wait = 500ms;

}  // namespace

Call::Call(const Context& context, const Route& route, BackendRequest request)
    : context_{context},
      route_{route},
      forward_{std::get<Forward>(route.target)},
      request_{std::move(request)},
      balancer_{forward_.service->balancer(context.workbench.worker)},
      time_left_{forward_.response_timeout} {}

void Call::Cancel::operator()(Call* call) const {
    call->state_ = State::over;
    call->timeout_.stop();
    call->slow_probe_.stop();
    call->permit_ = {};
    call->context_.upload.stop_sending_to(call->backend_);
    call->backend_.abort(Failure::client_closed);
    call->context_.workbench.loop.dispose(*call);
}

void Call::start() {
    if (forward_.breaker) {
        permit_ = forward_.breaker->state->admit(forward_.breaker->settings, now());
        if (!permit_) return fail(Failure::breaker_open);
        if (permit_.is_probe()) slow_probe_.start(probe_upload_time);
    }
    attempt(Reuse::allowed);
}

void Call::attempt(Reuse reuse) {
    const upstream::Server* const server = balancer_->pick(now(), {tried_.data(), tried_.size()});
    if (server == nullptr) return fail(Failure::no_servers);
    tried_.push_back(server);
    attempt_start_ = now();

    http::RequestHead& head = request_.head_for(server->name, now());
    const auto stream = context_.workbench.pools.open_stream(
        server->origin, balancer_->list().settings().pool, head, *this, reuse);
    if (!stream) return abort(stream.error());
    backend_.attach(**stream);
    const Flow flow = backend_.head(head);
    context_.upload.send_to(backend_, flow, forward_.retry.replay_buffer, &forward_.request_headers);
    adjust_timeout();
}

// The timeout starts over each time that the backend has caught up with the upload, so a long upload is
// no failure, and a backend that stops reading is.
void Call::adjust_timeout() {
    if (state_ != State::waiting) return;
    if (context_.upload.waits_for_client()) return timeout_.stop();
    if (!timeout_.is_running()) timeout_.start(time_left_);
}

void Call::give_up(Failure why) {
    backend_.abort(why);
    abort(why);
}

void Call::resume() {
    if (!context_.upload.is_going_to(backend_)) return;
    context_.upload.resume(backend_);
    adjust_timeout();
    context_.owner.on_upload_progress();
}

Flow Call::head(http::ResponseHead& head) {
    if (head.is_interim()) {
        context_.owner.on_interim(head);
        return Flow::go;
    }
    if (context_.request.head.would_mistake_for_tunnel(head.status)) {
        give_up(Failure::upstream_protocol);
        return Flow::go;
    }
    timeout_.stop();
    tried_.back()->ejection->record_success();
    if (forward_.rewrite_location) request_.make_location_public(head.headers, server());

    if (is_failure(head)) {
        note_if_client_is_at_fault();
        held_.head = std::move(head);
        record_attempt(Failure::upstream_status);
        state_ = State::holding;
        fail(Failure::upstream_status);
    } else {
        record_attempt(std::nullopt);
        // How a gRPC call went is in its trailers.
        if (!context_.request.is_grpc || !head.has_body) tell_breaker(Outcome::success);
        if (permit_.is_probe()) slow_probe_.start(probe_stream_time);
        state_ = State::relaying;
        context_.owner.on_response(head);
    }
    return Flow::go;
}

bool Call::is_failure(const http::ResponseHead& head) const {
    return forward_.failure_statuses.has(head.status) || has_failure_grpc_status(head.headers);
}

bool Call::has_failure_grpc_status(const http::Headers& fields) const {
    const auto status = context_.request.is_grpc ? http::grpc::status_in(fields) : std::nullopt;
    return status && *status < forward_.failure_grpc_statuses.size() &&
           forward_.failure_grpc_statuses[*status];
}

void Call::on_slow_probe() {
    if (state_ == State::relaying) return tell_breaker(Outcome::success);
    if (!context_.upload.has_ended()) permit_.give_up_probe();
}

Flow Call::body(std::string_view chunk) {
    if (state_ == State::relaying) return context_.owner.on_response_body(chunk);
    held_.body.append(chunk);
    return held_.body.size() > net::Connection::high_water ? Flow::pause : Flow::go;
}

void Call::end(const http::Headers& trailers) {
    backend_.note_end();
    if (state_ != State::relaying) {
        held_.trailers = trailers.deep_copy();
        return;
    }
    if (permit_) tell_breaker(has_failure_grpc_status(trailers) ? Outcome::failure : Outcome::success);
    context_.owner.on_response_end(trailers);
}

void Call::abort(Failure why) {
    backend_.note_abort();
    note_if_client_is_at_fault();
    context_.upload.stop_sending_to(backend_);
    if (state_ == State::waiting) return retry_or_fail(why);

    if (state_ == State::holding) {
        held_.failure = why;
        return;
    }
    if (!backend_.has_received_end()) {
        context_.history.attempts.back().failure = why;
        log_failure(why);
        // A stream that both sides let fall silent says nothing about the backend.
        if (why != Failure::idle_timeout && !client_is_at_fault_) tell_breaker(Outcome::failure);
    }
    context_.owner.on_broken_off(why);
}

void Call::release() {
    state_ = State::relaying;
    context_.owner.on_response(held_.head);
    Flow flow = Flow::go;
    held_.body.for_each([&](std::string_view run) {
        flow = context_.owner.on_response_body(run);
        return true;
    });
    held_.body.clear();

    if (held_.trailers) return context_.owner.on_response_end(*held_.trailers);
    if (held_.failure) return context_.owner.on_broken_off(*held_.failure);
    if (flow == Flow::go) backend_.resume();
}

void Call::retry_or_fail(Failure why) {
    if (timeout_.is_running()) time_left_ = timeout_.remaining();
    // A connection that was found dead, closing or full before it was used is no attempt, up to a point.
    if (why == Failure::never_sent && context_.upload.is_replayable() && free_redos_-- > 0) {
        tried_.pop_back();
        return attempt(Reuse::forbidden);
    }

    record_attempt(why);
    const bool may_retry = traits_of(why).retry != Retry::never && !context_.history.forbids_resending &&
                           context_.upload.is_replayable();
    if (!may_retry || std::ssize(tried_) >= forward_.retry.attempts || time_left_ <= 0s) return fail(why);
    attempt(why == Failure::stale_connection ? Reuse::forbidden : Reuse::allowed);
}

void Call::record_attempt(std::optional<Failure> failure) {
    Request& request = context_.request;
    context_.history.attempts.push_back({request.arena().copy(server()), failure, now() - attempt_start_});
    if (!failure) return;

    const bool may_be_repeated = request.head.is_idempotent() || forward_.retry.non_idempotent;
    if (traits_of(*failure).retry != Retry::always && !may_be_repeated)
        context_.history.forbids_resending = true;
    log_failure(*failure);
    if (client_is_at_fault_) return;
    if (const auto out_for = balancer_->list().record_failure(*tried_.back(), *failure, now())) {
        log::warn(request.trace, "server {} of service {} is ejected for {}", server(), service(),
                  config::format_duration(*out_for));
    }
}

void Call::log_failure(Failure why) const {
    log::warn(context_.request.trace, "route {}: {} at server {} of service {}", route_.name(),
              traits_of(why).cause, server(), service());
}

void Call::note_if_client_is_at_fault() {
    client_is_at_fault_ = context_.upload.waits_for_client() && now() - attempt_start_ >= excusable_wait;
}

void Call::fail(Failure why) {
    timeout_.stop();
    if (state_ == State::waiting) state_ = State::over;
    const bool is_counted_rejection =
        why == Failure::pool_full && forward_.breaker && forward_.breaker->settings.count_rejections;
    if ((traits_of(why).blame == Blame::backend && !client_is_at_fault_) || is_counted_rejection)
        tell_breaker(Outcome::failure);
    permit_ = {};
    context_.owner.on_failure(why);
}

void Call::tell_breaker(Outcome outcome) {
    if (!forward_.breaker) return;
    using enum resilience::Breaker::Change;
    const RouteBreaker& breaker = *forward_.breaker;
    const auto change = permit_.record(outcome, breaker.settings, now());
    if (change == opened) {
        log::warn(context_.request.trace, "breaker opened for {}; it probes again in {}", breaker.name,
                  config::format_duration(breaker.settings.open_for));
    }
    if (change == closed) log::info(context_.request.trace, "breaker closed for {}", breaker.name);
}

}  // namespace gatehouse::proxy
