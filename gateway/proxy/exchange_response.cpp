// How a response reaches an exchange's reply: from a call, from a filter's source, or of the gateway's own.

#include "proxy/exchange.hpp"

namespace gatehouse::proxy {

using http::Flow;

void Exchange::answer(route::LocalReply response) {
    if (response.cause) failure_ = response.cause;
    edit_response(response.head.headers);
    if (filtering_) filtering_->interrupt();
    filtering_ && filtering_->watches_response() ? filtering_->filter(std::move(response))
                                                 : reply_.send(std::move(response));
    finish_if_over();
}

void Exchange::play(filters::ResponseSource& source) {
    drop_calls();
    filtering_->end_interception();
    http::ResponseHead head = source.head();
    filtering_->playback().load(source);
    pass_on(head);
    filtering_->playback().play();
}

void Exchange::on_response(http::ResponseHead& head) {
    filters::Interceptor* const cache = interceptor();
    if (cache == nullptr) return pass_on(head);
    if (!filtering_->has_same_audience(upstream_->arm())) cache->forbid_storing();
    using Verdict = filters::Interceptor::Verdict;
    const Verdict verdict = cache->on_backend_response(head, upstream_->request_head());
    if (verdict == Verdict::ask_again) {
        drop_calls();
        return forward();
    }
    if (verdict != Verdict::answer) return pass_on(head);
    // Without a body its end comes at once, and waiting for that keeps the connection.
    is_response_replaced_ = !head.has_body;
    if (head.has_body) play(*cache);
}

void Exchange::pass_on(http::ResponseHead& head) {
    failed_call_.reset();
    upload_.stop_keeping_copy();
    edit_response(head.headers);
    filtering_ && filtering_->watches_response() ? filtering_->filter(head) : reply_.head(head);
    restart_idle_timer();
}

void Exchange::edit_response(http::Headers& headers) const {
    if (failure_ && is_falling_back())
        route::add_proxy_status_of_fallback(headers, *failure_, snapshot_->name);
    if (serving_.route == nullptr) return;
    const route::DefaultEdits* const defaults = serving_.default_edits();
    if (defaults != nullptr) defaults->response_headers.remove_and_set(headers, scope());
    serving_.route->response_headers.apply(headers, scope());
    if (defaults != nullptr) defaults->response_headers.add(headers, scope());
}

Flow Exchange::on_response_body(std::string_view chunk) {
    restart_idle_timer();
    if (filters::Interceptor* const cache = interceptor()) cache->on_backend_body(chunk);
    const Flow flow = pass_on(chunk);
    if (filters::Interceptor* const cache = interceptor()) cache->on_backend_flow(flow);
    return flow;
}

Flow Exchange::pass_on(std::string_view chunk) {
    filters::Body* const filtered = filtered_response();
    if (filtered == nullptr) return reply_.body(chunk);
    filtered->take(chunk);
    return (filtered->is_held() ? filtered->wants_more() : !reply_.waits_for_client()) ? Flow::go
                                                                                       : Flow::pause;
}

void Exchange::on_response_end(const http::Headers& trailers) {
    if (filters::Interceptor* const cache = interceptor()) {
        if (std::exchange(is_response_replaced_, false)) return play(*cache);
        cache->on_backend_end(trailers);
    }
    http::Headers permitted = trailers.deep_copy();
    if (const route::DefaultEdits* const defaults = serving_.default_edits())
        defaults->response_headers.remove_from_trailers(permitted);
    serving_.route->response_headers.remove_from_trailers(permitted);
    filters::Body* const filtered = filtered_response();
    filtered == nullptr ? reply_.end(permitted) : filtered->end(permitted);
    finish_if_over();
}

void Exchange::on_broken_off(Failure why) {
    if (const filters::Body* const filtered = filtered_response();
        filtered != nullptr && filtered->is_held()) {
        if (!filtered->has_ended()) reject(why);
        return;
    }
    if (!reply_.has_ended()) failure_ = why;
    finish();
}

void Exchange::drop_calls() {
    note_upstream_info();
    upstream_.reset();
    failed_call_.reset();
    if (filtering_) filtering_->playback().stop();
}

void Exchange::resume_backend() {
    if (filters::Interceptor* const cache = interceptor()) cache->on_backend_flow(Flow::go);
    if (upstream_) upstream_->resume_response();
    if (filtering_) filtering_->playback().resume();
}

}  // namespace gatehouse::proxy
