#include "proxy/reply.hpp"

#include "filters/chain.hpp"
#include "http/message/date.hpp"
#include "route/snapshot.hpp"

namespace gatehouse::proxy {
namespace {

using http::Flow;
using http::Token;

constexpr Duration wait_for_backends_continue = 1s;

}  // namespace

Reply::Reply(net::Loop& loop, http::StreamLink& client, const route::Request& request)
    : client_{client}, request_{request}, continue_timer_{loop.timers(), [this] { send_continue(); }} {}

void Reply::tell_client_to_continue() {
    if (continue_timer_.is_running()) send_continue();
}

void Reply::send_continue() {
    http::ResponseHead go_on{.status = 100};
    interim(go_on);
}

void Reply::expect_to_continue() {
    continue_timer_.start(wait_for_backends_continue);
}

void Reply::interim(http::ResponseHead& head) {
    if (head.status == 100 && std::exchange(has_sent_continue_, true)) return;
    std::ignore = client_.head(head);
}

void Reply::head(http::ResponseHead& head) {
    stop_expecting_to_continue();
    status_ = head.status;
    if (filters_ != nullptr) filters_->stamp(head.headers);
    if (request_.is_grpc) {
        grpc_status_ = http::grpc::status_in(head.headers);
        can_end_with_status_ = status_ == 200 && head.has_body && !head.headers.has(Token::content_length) &&
                               request_.head.version == http::Version::http2;
    }
    if (!head.headers.has(Token::date))
        head.headers.add(Token::date, http::format_date(http::Date{1s * std::time(nullptr)}));
    const std::string& trace_header = request_.snapshot.tracing.response_header;
    if (!trace_header.empty()) {
        head.headers.remove(trace_header);
        head.headers.add({trace_header, request_.trace.id(), Token::other, true});
    }
    std::ignore = client_.head(head);
}

Flow Reply::body(std::string_view chunk) {
    size_ += chunk.size();
    paused_ = client_.body(chunk) == Flow::pause;
    return paused_ ? Flow::pause : Flow::go;
}

void Reply::end(const http::Headers& trailers) {
    if (request_.is_grpc && !trailers.empty()) grpc_status_ = http::grpc::status_in(trailers);
    client_.end(trailers);
}

void Reply::end_with_status_if_possible(Failure why) {
    if (!can_end_with_status_ || has_ended() || !client_.is_open()) return;
    http::Headers trailers;
    http::grpc::add_status(trailers, why);
    end(trailers);
}

void Reply::send(route::LocalReply response) {
    http::Headers& headers = response.head.headers;
    const bool is_trailers_only = request_.is_grpc && response.body.empty();
    if (http::status_allows_body(response.head.status) && !is_trailers_only)
        headers.add(Token::content_length, headers.arena().copy(Digits{response.body.size()}));
    own_body_ = request_.head.method == "HEAD" || !http::status_allows_body(response.head.status)
                    ? ""
                    : response.body;
    response.head.has_body = !own_body_->empty();
    head(response.head);
    send_own_body();
}

void Reply::resume() {
    paused_ = false;
    send_own_body();
}

void Reply::send_own_body() {
    if (!own_body_ || has_ended()) return;
    while (!own_body_->empty()) {
        if (paused_) return;
        const std::string_view chunk = own_body_->substr(0, 32_KiB);
        own_body_->remove_prefix(chunk.size());
        std::ignore = body(chunk);
    }
    end();
}

}  // namespace gatehouse::proxy
