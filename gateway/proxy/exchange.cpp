#include "proxy/exchange.hpp"

#include "telemetry/log.hpp"

namespace gatehouse::proxy {

using http::Flow;

Exchange::Exchange(WorkerContext& worker, std::shared_ptr<const route::Snapshot> snapshot,
                   http::ResponseSink& client, const http::Peer& peer)
    : worker_{worker}, snapshot_{std::move(snapshot)}, request_{*snapshot_, peer, worker.loop.now()} {
    ++worker_.open_exchanges;
    client_.attach(client);
}

Flow Exchange::head(http::RequestHead& head) {
    request_.accept(head);
    if (request_.head.has_body && request_.head.headers.lists(http::Token::expect, "100-continue"))
        reply_.expect_to_continue();
    if (request_.deadline) deadline_timer_.start(*request_.deadline - request_.arrival);
    route();
    restart_idle_timer();
    return wants_body() ? Flow::go : Flow::pause;
}

Flow Exchange::body(std::string_view chunk) {
    if (failure_ == Failure::body_too_large) return Flow::pause;
    reply_.stop_expecting_to_continue();
    // Until its handshake is over, a tunnel's bytes wait in the upload under back-pressure.
    if (serving_.route != nullptr && !request_.head.is_websocket &&
        bytes_in_ + chunk.size() > serving_.route->max_body) {
        reject(Failure::body_too_large);
        return Flow::go;
    }
    bytes_in_ += chunk.size();
    filtering_ ? filtering_->request_body().take(chunk) : upload_.take(chunk);
    if (upstream_) upstream_->adjust_timeout();
    restart_idle_timer();
    // A body that a filter has replaced is read and dropped, so that the connection can be used again.
    return wants_body() || (filtering_ && filtering_->request_body().is_replaced()) ? Flow::go : Flow::pause;
}

void Exchange::end(const http::Headers& trailers) {
    client_.note_end();
    reply_.stop_expecting_to_continue();
    const http::Headers permitted = permitted_trailers(trailers);
    filtering_ ? filtering_->request_body().end(permitted) : upload_.end(permitted);
    if (upstream_) upstream_->adjust_timeout();
    finish_if_over();
}

// A trailer must not bring back what the head has lost. The serving route's own edits are left to its call.
http::Headers Exchange::permitted_trailers(const http::Headers& trailers) const {
    if (trailers.empty() || matched_.route == nullptr) return {};
    http::Headers permitted = trailers.deep_copy();
    const route::ReservedHeaders& reserved = *snapshot_->reserved_headers;
    reserved.everywhere().remove_from(permitted);
    reserved.on(matched_.claim == nullptr ? *matched_.route : *matched_.claim).remove_from(permitted);
    if (const route::DefaultEdits* const defaults = matched_.default_edits())
        defaults->request_headers.remove_from_trailers(permitted);
    if (const auto* const forward = std::get_if<route::Forward>(&matched_.route->target))
        forward->request_headers.remove_from_trailers(permitted);
    return permitted;
}

void Exchange::resume() {
    reply_.resume();
    resume_backend();
    finish_if_over();
}

void Exchange::abort(Failure why) {
    client_.note_abort();
    if (!reply_.has_ended()) failure_ = why;
    finish();
}

// Nothing is retried, and nothing falls back.
void Exchange::reject(Failure why) {
    failure_ = why;
    if (reply_.has_begun()) return finish();
    drop_calls();
    serving_ = matched_;
    answer(route::problem(why, request_));
}

void Exchange::restart_idle_timer() {
    if (finished_) return;
    const Duration idle = serving_.route == nullptr ? forever : serving_.route->idle_timeout;
    const bool may_fall_silent = request_.is_conversation() && upload_.waits_for_client();
    idle_timer_.start(owes_body() && !may_fall_silent ? std::min(idle, snapshot_->limits.body_timeout)
                                                      : idle);
}

void Exchange::on_idle() {
    if (owes_body() || reply_.waits_for_client()) return reject(Failure::client_timeout);
    if (filtering_ && filtering_->is_waiting()) return reject(Failure::idle_timeout);
    if (interceptor() != nullptr && !upstream_) return on_failure(Failure::idle_timeout);
    upstream_ ? upstream_->give_up(Failure::idle_timeout) : reject(Failure::client_timeout);
}

void Exchange::finish_if_over() {
    if (reply_.has_ended() && !is_uploading_after_reply()) return finish();
    restart_idle_timer();
}

// A backend may answer well and go on reading. After any other answer the rest of the body is declined.
bool Exchange::is_uploading_after_reply() const {
    const bool is_welcome = request_.head.is_websocket ? reply_.status() == 101 : reply_.status() < 300;
    return is_welcome && client_.is_open() && upstream_ && upstream_->is_uploading();
}

void Exchange::finish() {
    if (std::exchange(finished_, true)) return;
    if (failure_ && failure_ != Failure::client_timeout) reply_.end_with_status_if_possible(*failure_);
    report_ending();
    --worker_.open_exchanges;
    quota_slot_.leave();
    idle_timer_.stop();
    deadline_timer_.stop();
    reply_.stop_expecting_to_continue();
    upstream_.reset();
    failed_call_.reset();
    client_.abort(failure_.value_or(Failure::client_closed));
    worker_.loop.dispose(*this);
}

void Exchange::note_matched_arm() {
    const route::Arm* const arm = upstream_ && !is_falling_back() ? upstream_->arm() : nullptr;
    if (arm != nullptr && arm->meter) meter_ = arm->meter.get();
}

void Exchange::count(const filters::Ending& ending) {
    meter_->record({ending.status, failure_, ending.duration, history_.attempts.size(), is_falling_back(),
                    ending.bytes_in, ending.bytes_out});
    if (matched_.route == nullptr) return;
    matched_.route->meter->note_departure();
    log::debug(request_.trace, "route {}: ended with {} after {} µs", matched_.route->name(), ending.status,
               ending.duration / 1us);
}

void Exchange::note_upstream_info() {
    note_matched_arm();
    if (const UpstreamRequest* const call = upstream_ ? upstream_.get() : failed_call_.get())
        upstream_info_ = {call->arm(), request_.arena().copy(call->server())};
}

void Exchange::report_ending() {
    note_upstream_info();
    const route::Arm* const arm = upstream_info_.arm;
    const filters::Ending ending{.status = reply_.has_begun()
                                               ? reply_.status()
                                               : traits_of(failure_.value_or(Failure::client_closed)).status,
                                 .failure = failure_,
                                 .service = arm == nullptr ? std::string_view{} : arm->server_set->service(),
                                 .server = upstream_info_.server,
                                 .duration = std::chrono::steady_clock::now() - request_.arrival,
                                 .bytes_in = bytes_in_,
                                 .bytes_out = reply_.size()};
    if (filtering_) filtering_->end(ending);
    count(ending);
    if (!Reporter::wants_record(*snapshot_, request_.trace, failure_)) return;

    const auto name_or_none = [](const route::Route* route) {
        return route == nullptr ? std::string_view{} : route->name();
    };
    const route::Request::Line& line = request_.line_as_sent;
    worker_.reporter.report(
        {.time = std::chrono::system_clock::now(),
         .trace = request_.trace,
         .client = request_.caller.address_text,
         .protocol = name_of(request_.head.version),
         .method = line.method,
         .host = request_.for_routing.host,
         .path = line.path,
         .query = line.query.substr(line.query.empty() ? 0 : 1),
         .status = ending.status,
         .grpc_status = reply_.grpc_status(),
         .route = name_or_none(matched_.route),
         .service = ending.service,
         .server = ending.server,
         .duration = ending.duration,
         .bytes_in = ending.bytes_in,
         .bytes_out = ending.bytes_out,
         .failure = failure_,
         .fallback = name_or_none(is_falling_back() ? serving_.route : nullptr),
         .attempts = {history_.attempts.data(), history_.attempts.size()},
         .arm = arm == nullptr ? std::string_view{} : arm->name,
         .scheme = request_.caller.scheme,
         .pattern = matched_.pattern == nullptr ? std::string_view{} : matched_.pattern->text(),
         .notes = filtering_ ? &filtering_->notes() : nullptr},
        *snapshot_);
}

}  // namespace gatehouse::proxy
