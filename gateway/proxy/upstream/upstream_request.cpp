#include "proxy/upstream/upstream_request.hpp"

#include "base/random.hpp"
#include "base/stable_hash.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::proxy {
namespace {

// A probe that is still uploading after this long must not keep the breaker from recovering.
constexpr Duration probe_upload_time = 100ms;

// A backend that gives up on a body which the client has kept it waiting for this long is not to blame.
constexpr Duration excusable_wait = 500ms;

// The server itself may be well.
bool is_old_connection(std::optional<Failure> failure) {
    return failure == Failure::stale_connection || failure == Failure::never_sent;
}

}  // namespace

UpstreamRequest::UpstreamRequest(const Context& context, const route::Route& route, BackendRequest request)
    : context_{context},
      route_{route},
      forward_{std::get<route::Forward>(route.target)},
      request_{std::move(request)} {}

void UpstreamRequest::Cancel::operator()(UpstreamRequest* call) const {
    call->state_ = State::over;
    call->let_go();
    call->open_upload_.unlink();
    call->selector_.leave();
    call->context_.upload.stop_sending_to(call->backend_);
    call->backend_.abort(Failure::client_closed);
    call->context_.worker.loop.dispose(*call);
}

void UpstreamRequest::start(const route::Arm* chosen) {
    // A handshake's first request must already take the arm that the others will.
    if (forward_.is_split() && http::logs_connection_in(request_.head()))
        context_.request.peer.begin_logins();
    if (const auto refusal = permits_.obtain(chosen)) return fail(*refusal);
    if (forward_.budget) forward_.budget->note_request(now());
    if (!forward_.bulkhead) return attempt();

    using enum resilience::Bulkhead::Place::Entry;
    const WorkerContext& worker = context_.worker;
    const auto entry = place_.enter(*forward_.bulkhead->state, worker.index, worker.post);
    if (entry == refused) return fail(Failure::bulkhead_full);
    if (entry == admitted) return attempt();
    timeouts_.begin(Timeouts::Stage::waiting_for_a_turn);
}

void UpstreamRequest::go_on_after_waiting() {
    timeouts_.end_stage();
    if (state_ == State::queued) was_queued_long_ = timeouts_.left() < forward_.response_timeout / 2;
    if (timeouts_.left() <= 0s) return give_up(Failure::response_timeout);
    backend_.abort(Failure::client_closed);
    attempt();
    if (state_ == State::attempting) context_.owner.on_upload_progress();
}

void UpstreamRequest::attempt() {
    state_ = State::attempting;
    ServerSelector::Criteria choice = choose_server();
    if (choice.server == nullptr) return fail(Failure::no_servers);
    selector_.go_to(std::move(choice));
    timeouts_.begin(Timeouts::Stage::attempt);
    if (permits_.is_probe()) slow_probe_.start(probe_upload_time);

    const upstream::Server& server = selector_.server();
    log::debug(context_.request.trace, "route {}: attempt {} at server {} of service {}", route_.name(),
               selector_.attempts(), server.name, arm()->server_set->service());
    http::RequestHead& head = request_.head_for(server.name, now());
    const auto stream = open_stream(head);
    if (!stream) return abort(stream.error());
    if (head.has_body && !head.is_websocket && server.origin->transport.protocol != http::Version::http2)
        context_.worker.open_uploads.add(open_upload_, *server.origin, now());

    backend_.attach(**stream);
    const http::Flow flow = backend_.head(head);
    context_.upload.send_to(backend_, flow, forward_.retry.replay_buffer, &forward_.request_headers);
    adjust_timeout();
}

ServerSelector::Criteria UpstreamRequest::choose_server() {
    ServerSelector::Criteria choice = selector_.choose_in(*arm()->server_set);
    const bool wants_another =
        last_failure_ && !is_old_connection(last_failure_) && !selector_.is_promising(choice);
    if (wants_another && permits_.change_arm(counts_against_breaker(*last_failure_)))
        choice = selector_.choose_in(*arm()->server_set);
    while (choice.server == nullptr && permits_.change_arm(false))
        choice = selector_.choose_in(*arm()->server_set);
    return choice;
}

Result<http::RequestSink*, Failure> UpstreamRequest::open_stream(const http::RequestHead& head) {
    using enum http::Pools::Reuse;
    const auto& origin = selector_.server().origin;
    const auto open = [&] {
        return context_.worker.pools.open_stream(origin, selector_.pool(), head, *this,
                                                 is_old_connection(last_failure_) ? forbidden : allowed,
                                                 &context_.request.peer);
    };
    const auto stream = open();
    return stream || !context_.worker.open_uploads.evict_a_slow_one(*origin, now()) ? stream : open();
}

// The time starts over whenever the backend has caught up with the upload, so a long upload is no failure,
// and a backend that stops reading is.
void UpstreamRequest::adjust_timeout() {
    if (state_ != State::attempting) return;
    if (context_.upload.waits_for_client()) return timeouts_.pause();
    timeouts_.run();
}

void UpstreamRequest::give_up(Failure why) {
    // Nothing is sent before a connection is ready, so such an attempt can be repeated whatever its method.
    if (why == Failure::attempt_timeout && context_.upload.has_yet_to_begin() &&
        !context_.request.head.is_websocket)
        why = Failure::connect_timeout;
    backend_.abort(why);
    if (state_ == State::queued) return fail(Failure::bulkhead_full);
    if (state_ == State::backing_off) return fail(why);
    abort(why);
}

void UpstreamRequest::retry_or_fail(Failure why) {
    timeouts_.end_stage();
    last_failure_ = why;
    // A connection that was found dead, closing or full before it was used is no attempt, up to a point.
    if (why == Failure::never_sent && context_.upload.is_replayable() && free_redos_-- > 0) {
        selector_.forget_attempt();
        return attempt();
    }

    record_attempt(why);
    const auto wait = traits_of(why).retry == Retry::never ? std::nullopt : claim_retry(why);
    if (!wait) return fail(why);
    if (*wait > 0s) return back_off(*wait);
    attempt();
}

// How long to wait first. Nothing if there is to be no retry.
std::optional<Duration> UpstreamRequest::claim_retry(Failure why) {
    const resilience::RetrySettings& retry = forward_.retry;
    const bool was_sent = traits_of(why).retry != Retry::always;
    if ((was_sent && !may_repeat()) || !context_.upload.is_replayable() ||
        selector_.attempts() >= retry.attempts)
        return std::nullopt;
    const Duration wait = retry.backoff(selector_.attempts(), fraction_from(random_number()));
    if (wait >= timeouts_.left()) return std::nullopt;
    const bool is_free = !was_sent || why == Failure::stale_connection || !forward_.budget;
    return is_free || forward_.budget->take_retry(retry.budget_percent.value_or(0), now())
               ? std::optional{wait}
               : std::nullopt;
}

void UpstreamRequest::back_off(Duration time) {
    state_ = State::backing_off;
    selector_.leave();
    open_upload_.unlink();
    context_.upload.stop_sending_to(backend_);
    timeouts_.begin(Timeouts::Stage::waiting_for_a_turn);
    backoff_.start(time);
    context_.owner.on_upload_progress();
}

void UpstreamRequest::record_attempt(std::optional<Failure> failure, int status) {
    route::Request& request = context_.request;
    const Duration taken = selector_.time_there();
    context_.history.attempts.push_back({request.arena().copy(server()), failure, taken, status,
                                         now() - taken - request.arrival,
                                         request.arena().copy(request_.span_id())});
    if (!failure) return;
    if (traits_of(*failure).retry != Retry::always && !may_repeat())
        context_.history.forbids_resending = true;
    log_failure(*failure, status);
    if (!is_excused_) selector_.note_failure(*failure);
}

void UpstreamRequest::log_failure(Failure why, int status) const {
    log::warn(context_.request.trace, "route {}: {}{} at server {} of service {}", route_.name(),
              traits_of(why).cause, status == 0 ? "" : fmt::format(" {}", status), server(),
              arm()->server_set->service());
}

void UpstreamRequest::note_whether_excused(Failure why) {
    is_excused_ = (context_.upload.waits_for_client() && selector_.time_there() >= excusable_wait) ||
                  (why == Failure::response_timeout && was_queued_long_);
}

bool UpstreamRequest::counts_against_breaker(Failure why) const {
    if (why == Failure::pool_full || why == Failure::bulkhead_full)
        return forward_.breaker && forward_.breaker->settings.count_rejections;
    return traits_of(why).blame == Blame::backend && !is_excused_;
}

void UpstreamRequest::fail(Failure why) {
    if (state_ != State::holding) state_ = State::over;
    if (counts_against_breaker(why)) permits_.report(BreakerPermits::Outcome::failure);
    let_go();
    context_.owner.on_failure(why);
}

void UpstreamRequest::let_go() {
    timeouts_.end_stage();
    backoff_.stop();
    slow_probe_.stop();
    permits_.give_back();
    place_.leave();
}

bool UpstreamRequest::may_repeat() const {
    return forward_.retry.may_repeat(context_.request.head.method, context_.request.head.is_idempotent());
}

}  // namespace gatehouse::proxy
