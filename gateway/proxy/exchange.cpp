#include "proxy/exchange.hpp"

#include "telemetry/log.hpp"

namespace gatehouse::proxy {

using http::Flow;
using http::Token;

Exchange::Exchange(Workbench& workbench, std::shared_ptr<const Snapshot> snapshot, http::ResponseSink& client,
                   const http::Peer& peer)
    : workbench_{workbench},
      snapshot_{std::move(snapshot)},
      request_{*snapshot_, peer, workbench.loop.now()} {
    ++workbench_.open_exchanges;
    client_.attach(client);
}

Flow Exchange::head(http::RequestHead& head) {
    request_.accept(head);
    if (request_.head.has_body && request_.head.headers.lists(Token::expect, "100-continue"))
        reply_.expect_to_continue();
    if (request_.deadline) deadline_timer_.start(*request_.deadline - request_.arrival);
    route();
    restart_idle_timer();
    return upload_.waits_for_client() ? Flow::go : Flow::pause;
}

Flow Exchange::body(std::string_view chunk) {
    reply_.stop_expecting_to_continue();
    // Until its handshake is over, a tunnel's bytes wait in the upload under back-pressure.
    if (serving_.route != nullptr && !request_.head.is_websocket &&
        upload_.size() + chunk.size() > serving_.route->max_body) {
        reject(Failure::body_too_large);
        return Flow::go;
    }
    const Flow flow = upload_.take(chunk);
    if (call_) call_->adjust_timeout();
    restart_idle_timer();
    return flow;
}

void Exchange::end(const http::Headers& trailers) {
    client_.note_end();
    reply_.stop_expecting_to_continue();
    upload_.end(trailers);
    if (call_) call_->adjust_timeout();
    finish_if_over();
}

void Exchange::resume() {
    reply_.resume();
    if (call_) call_->resume_response();
    finish_if_over();
}

void Exchange::abort(Failure why) {
    client_.note_abort();
    if (!reply_.has_ended()) failure_ = why;
    finish();
}

// The client's own fault: nothing is retried, and nothing falls back.
void Exchange::reject(Failure why) {
    failure_ = why;
    if (reply_.has_begun()) return finish();
    note_whereabouts();
    whereabouts_.server = request_.arena().copy(whereabouts_.server);
    call_.reset();
    failed_call_.reset();
    serving_ = matched_;
    answer(problem(why, request_));
}

void Exchange::route() {
    if (request_.head.defect) return reject(*request_.head.defect);
    if (request_.head.path == "*" || hops_left(request_.head) == 0U) {
        return request_.head.method == "OPTIONS" ? answer({{.status = 200}})
                                                 : reject(Failure::not_implemented);
    }
    const auto https_port = snapshot_->https_ports.find(request_.peer.entrance.listener);
    if (https_port != snapshot_->https_ports.end() && request_.caller.scheme != "https") {
        return request_.caller.authority.empty() ? reject(Failure::bad_request)
                                                 : answer(redirect_to_https(request_, https_port->second));
    }

    const auto match = snapshot_->routes->table.find(request_.for_routing);
    if (!match) return reject(match.error());
    matched_ = {snapshot_->routes->all[match->route].get(), match->pattern};
    serve(matched_);
}

void Exchange::serve(Choice choice) {
    serving_ = choice;
    const Route& route = *choice.route;
    if (const auto* const forward = std::get_if<Forward>(&route.target);
        forward != nullptr && !is_falling_back() && !forward->is_split())
        whereabouts_.arm = &forward->arms.front();
    const auto declared_size =
        parse_digits<std::uint64_t>(request_.head.headers.value(Token::content_length));
    if (std::max(declared_size.value_or(0), upload_.size()) > route.max_body)
        return on_failure(Failure::body_too_large);

    if (const auto* const respond = std::get_if<Respond>(&route.target)) {
        return request_.head.would_mistake_for_tunnel(respond->status) ? on_failure(Failure::not_implemented)
                                                                       : answer(respond->response());
    }
    if (const auto* const redirect = std::get_if<Redirect>(&route.target)) {
        auto response = redirect->response(scope());
        return response ? answer(std::move(*response)) : on_failure(Failure::bad_request);
    }

    auto backend_request = BackendRequest::make(request_, std::get<Forward>(route.target), scope());
    if (!backend_request) return on_failure(Failure::bad_request);
    call_.reset(
        new Call{{workbench_, request_, upload_, history_, *this}, route, std::move(*backend_request)});
    call_->start();
}

void Exchange::on_failure(Failure why) {
    if (!is_falling_back()) {
        if (traits_of(why).blame == Blame::client) return reject(why);
        failure_ = why;
        failed_call_ = std::move(call_);
    }
    call_.reset();
    const auto fallback = next_fallback();
    if (!fallback) return answer_with_first_failure();
    log::debug(request_.trace, "route {}: {}; falling back to {}", serving_.route->name(),
               traits_of(why).cause, fallback->route->name());
    serve(*fallback);
    restart_idle_timer();
}

std::optional<Exchange::Choice> Exchange::next_fallback() const {
    const Route* route = serving_.route;
    do {
        route = route->inherits_fallback && route != matched_.route ? nullptr : route->fallback;
        if (route == nullptr || route == matched_.route) return std::nullopt;
    } while (
        !can_stand_in(*route, request_.head.method, {history_.forbids_resending, upload_.is_replayable()}));

    const auto& patterns = route->matcher.patterns;
    const auto own = std::ranges::find_if(
        patterns, [&](const routing::Pattern& each) { return each.matches(request_.for_routing.path); });
    return Choice{route, own == patterns.end() ? matched_.pattern : &*own};
}

void Exchange::answer_with_first_failure() {
    serving_ = matched_;
    call_ = std::move(failed_call_);
    if (failure_ == Failure::upstream_status) return call_->release();
    answer(problem(failure_.value_or(Failure::upstream_reset), request_));
}

void Exchange::answer(OwnResponse response) {
    edit_response(response.head.headers);
    reply_.send(std::move(response));
    finish_if_over();
}

void Exchange::on_response(http::ResponseHead& head) {
    failed_call_.reset();
    upload_.stop_keeping_copy();
    edit_response(head.headers);
    reply_.head(head);
    restart_idle_timer();
}

void Exchange::edit_response(http::Headers& headers) const {
    if (failure_ && is_falling_back()) add_proxy_status_of_fallback(headers, *failure_, snapshot_->name);
    if (serving_.route != nullptr) serving_.route->response_headers.apply(headers, scope());
}

Flow Exchange::on_response_body(std::string_view chunk) {
    restart_idle_timer();
    return reply_.body(chunk);
}

void Exchange::on_response_end(const http::Headers& trailers) {
    reply_.end(serving_.route->response_headers.permitted_trailers(trailers));
    finish_if_over();
}

void Exchange::on_broken_off(Failure why) {
    if (!reply_.has_ended()) failure_ = why;
    finish();
}

void Exchange::restart_idle_timer() {
    if (finished_) return;
    const Duration idle = serving_.route == nullptr ? forever : serving_.route->idle_timeout;
    idle_timer_.start(
        owes_body() && !request_.is_conversation() ? std::min(idle, snapshot_->limits.body_timeout) : idle);
}

void Exchange::on_idle() {
    if (owes_body() || reply_.waits_for_client() || !call_) return reject(Failure::client_timeout);
    call_->give_up(Failure::idle_timeout);
}

void Exchange::finish_if_over() {
    if (reply_.has_ended() && !is_uploading_after_reply()) return finish();
    restart_idle_timer();
}

// A backend may answer well and go on reading. After any other answer the rest of the body is declined.
bool Exchange::is_uploading_after_reply() const {
    const bool is_welcome = request_.head.is_websocket ? reply_.status() == 101 : reply_.status() < 300;
    return is_welcome && client_.is_open() && call_ && call_->is_uploading();
}

void Exchange::finish() {
    if (std::exchange(finished_, true)) return;
    if (failure_ && failure_ != Failure::client_timeout) reply_.end_with_status_if_possible(*failure_);
    if (!snapshot_->log.access.empty()) write_access_record();
    --workbench_.open_exchanges;
    idle_timer_.stop();
    deadline_timer_.stop();
    reply_.stop_expecting_to_continue();
    call_.reset();
    failed_call_.reset();
    client_.abort(failure_.value_or(Failure::client_closed));
    workbench_.loop.dispose(*this);
}

void Exchange::note_whereabouts() {
    if (const Call* const call = call_ ? call_.get() : failed_call_.get())
        whereabouts_ = {call->arm(), call->server()};
}

void Exchange::write_access_record() {
    const auto name_or_none = [](const Route* route) {
        return route == nullptr ? std::string_view{} : route->name();
    };
    note_whereabouts();
    const Arm* const arm = whereabouts_.arm;
    const http::RequestHead& head = request_.head;
    const Duration duration = std::chrono::steady_clock::now() - request_.arrival;

    workbench_.access_log.add(
        {.time = std::chrono::system_clock::now(),
         .trace = request_.trace,
         .client = request_.caller.address_text,
         .protocol = name_of(head.version),
         .method = head.method,
         .host = request_.for_routing.host,
         .path = head.path,
         .query = head.query.substr(head.query.empty() ? 0 : 1),
         .status = reply_.has_begun() ? reply_.status()
                                      : traits_of(failure_.value_or(Failure::client_closed)).status,
         .grpc_status = reply_.grpc_status(),
         .route = name_or_none(matched_.route),
         .service = arm == nullptr ? std::string_view{} : arm->lane->service(),
         .server = whereabouts_.server,
         .duration = duration,
         .bytes_in = upload_.size(),
         .bytes_out = reply_.size(),
         .failure = failure_,
         .fallback = name_or_none(is_falling_back() ? serving_.route : nullptr),
         .attempts = {history_.attempts.data(), history_.attempts.size()},
         .arm = arm == nullptr ? std::string_view{} : arm->name},
        snapshot_->log);
}

}  // namespace gatehouse::proxy
