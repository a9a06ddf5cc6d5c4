#include "proxy/filtering.hpp"

#include "http/message/syntax.hpp"
#include "proxy/audience.hpp"
#include "route/snapshot.hpp"

namespace gatehouse::proxy {

using filters::Body;
using http::Token;

Filtering::Filtering(const Context& context)
    : context_{context},
      messages_{context.request.head, context.request.for_routing, context.request.trace,
                context.request.snapshot.tracing, context.request.caller.scheme} {
    chain_.public_authority = context.request.caller.authority;
    context.reply.have_stamped_by(chain_);
}

void Filtering::run(const route::RouteMatch& choice) {
    const route::Route& route = *choice.route;
    chain_.pattern = choice.pattern;
    chain_.is_preflight_for_this_route = choice.is_for_preflighted_method;
    chain_.service = nullptr;
    messages_.route = route.name();
    chain_.begin_route();
    for (const route::Route* const each : {choice.claim, &route}) {
        if (each == nullptr) continue;
        for (const auto& filter : each->filters) chain_.add(*filter);
    }
    if (const auto* const handler = std::get_if<route::Handler>(&route.target))
        chain_.add_handler(*handler->filter);

    if (!chain_.has_more_to_run()) return on_request_passed();
    // A fallback may begin while the failed backend is still being handed the body.
    if (context_.upload.has_been_offered()) return context_.worker.loop.defer(start_request_);
    start_request();
}

void Filtering::start_request() {
    const http::RequestHead& head = messages_.head;
    if (!context_.upload.is_replayable()) {
        request_body_.hold(Body::Kind::lost);
    } else if (!request_body_.is_held()) {
        auto [so_far, trailers] = context_.upload.give_back();
        const auto kind = head.is_websocket ? Body::Kind::tunnel
                          : head.has_body   ? Body::Kind::ordinary
                                            : Body::Kind::absent;
        request_body_.hold(kind, std::move(so_far), std::move(trailers));
    }
    chain_.run_request();
}

void Filtering::on_request_passed() {
    if (request_body_.is_held()) release_request_body();
    if (chain_.service) chosen_.push_front({chain_.service});
    context_.owner.on_filters_passed();
    context_.owner.on_progress();
}

filters::Interceptor::Verdict Filtering::consult_interceptor(http::RequestHead& to_backend,
                                                             const route::RequestEdits& edits) {
    audiences_arm_ = chain_.service ? chosen_service()
                                    : &edits.forward().likely_arm(context_.request, context_.worker.index);
    const filters::Audience audience =
        audience_of(to_backend, *audiences_arm_, edits, chain_, context_.request);
    was_logged_in_ = context_.request.peer.has_connection_login();
    return chain_.interceptor->on_backend_request(to_backend, audience, consult_again_);
}

void Filtering::release_request_body() {
    http::RequestHead& head = messages_.head;
    if (request_body_.is_changed()) {
        head.headers.remove(Token::content_length);
        head.has_body = !request_body_.has_ended() || !request_body_.held().empty();
        if (request_body_.has_ended())
            head.headers.add(Token::content_length,
                             messages_.arena().copy(Digits{request_body_.held().size()}));
    }
    if (request_body_.has_ended()) head.headers.remove(Token::expect);
    request_body_.release();
}

// A trailer must not bring back a header that a filter has set or removed.
void Filtering::RequestSide::pass_on_end(const http::Headers& trailers) {
    http::Headers permitted;
    for (const http::Field& trailer : trailers) {
        const auto is_alias = [&](std::string_view name) { return http::is_alias_of(name, trailer.name); };
        if (std::ranges::none_of(messages.head.headers, is_alias, &http::Field::name) &&
            std::ranges::none_of(messages.removed_headers, is_alias))
            permitted.add(trailer);
    }
    context.upload.end(permitted);
}

void Filtering::RequestSide::resume_source() {
    context.reply.tell_client_to_continue();
    context.client.resume();
    context.owner.on_progress();
}

void Filtering::on_answer(filters::ResponseSource& source) {
    if (messages_.head.would_mistake_for_tunnel(200)) return context_.owner.reject(Failure::not_implemented);
    context_.owner.play(source);
}

void Filtering::on_answer(std::string body, std::optional<Failure> cause) {
    answer_body_ = std::move(body);
    http::ResponseHead head = std::exchange(messages_.response, {});
    if (messages_.head.would_mistake_for_tunnel(head.status))
        return context_.owner.reject(Failure::not_implemented);
    route::LocalReply response{std::move(head), answer_body_, cause};
    response.add_type_if_missing();
    context_.owner.answer(std::move(response));
}

void Filtering::on_request_stopped(Failure why) {
    context_.owner.on_filter_failure(why, chain_.is_at_handler());
}

void Filtering::filter(http::ResponseHead& from_backend) {
    is_from_backend_ = true;
    unfiltered_status_ = from_backend.status;
    response_body_.hold(from_backend.status == 101 ? Body::Kind::tunnel
                        : from_backend.has_body    ? Body::Kind::ordinary
                                                   : Body::Kind::absent);
    messages_.response = std::move(from_backend);
    chain_.run_response();
}

void Filtering::filter(route::LocalReply response) {
    messages_.response = std::move(response.head);
    response_body_.forget_transformers();
    response_body_.hold(Body::Kind::ordinary, std::string{response.body}, http::Headers{});
    chain_.run_response();
}

void Filtering::on_response_passed() {
    http::ResponseHead& head = messages_.response;
    if (messages_.head.would_mistake_for_tunnel(head.status))
        return context_.owner.reject(Failure::not_implemented);
    if (is_from_backend_ &&
        http::status_allows_body(head.status) != http::status_allows_body(unfiltered_status_) &&
        !response_body_.is_replaced())
        std::ignore = response_body_.replace({});
    if (is_from_backend_ && messages_.head.method == "HEAD" &&
        (response_body_.is_replaced() || response_body_.was_offered_a_transformer()))
        return send_head_without_length();
    const bool keeps_trailers = response_body_.has_trailers() && http::status_allows_body(head.status);
    if (!is_from_backend_ || (response_body_.is_replaced() && !keeps_trailers)) return send_whole_response();

    if (response_body_.is_changed()) head.headers.remove(Token::content_length);
    context_.reply.head(head);
    response_body_.release();
    if (!context_.reply.waits_for_client()) context_.owner.resume_backend();
    context_.owner.on_progress();
}

void Filtering::send_whole_response() {
    if (std::exchange(is_from_backend_, false)) context_.owner.drop_calls();
    messages_.response.headers.remove(Token::content_length);
    route::LocalReply response{std::move(messages_.response), response_body_.held()};
    if (response_body_.is_replaced()) response.add_type_if_missing();
    context_.reply.send(std::move(response));
    context_.owner.on_progress();
}

// The filters have not seen the body that a GET would have, so its new length is not known.
void Filtering::send_head_without_length() {
    is_from_backend_ = false;
    messages_.response.headers.remove(Token::content_length);
    context_.owner.drop_calls();
    context_.reply.head(messages_.response);
    context_.reply.end();
    context_.owner.on_progress();
}

void Filtering::interrupt() {
    start_request_.unlink();
    end_interception();
    playback_.stop();
    is_from_backend_ = false;
    chain_.interrupt();
}

void Filtering::end(const filters::Ending& ending) {
    interrupt();
    messages_.response = {};
    chain_.end(ending);
}

}  // namespace gatehouse::proxy
