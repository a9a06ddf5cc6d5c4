#include "http/client/fetch.hpp"

#include "config/units.hpp"

namespace gatehouse::http {

Fetch::Request Fetch::Request::to(std::string_view method, std::string_view authority,
                                  std::string_view target) {
    Request request;
    RequestHead& head = request.head;
    Arena& arena = head.headers.arena();
    head.method = arena.copy(method);
    head.authority = arena.copy(authority);
    head.path = arena.copy(target.substr(0, target.find('?')));
    head.query = arena.copy(target.substr(head.path.size()));
    return request;
}

Fetch::Fetch(net::Loop& loop, Pools& pools, std::shared_ptr<Origin> origin, Request request, Bounds bounds,
             Callback on_done)
    : loop_{loop},
      pools_{pools},
      origin_{std::move(origin)},
      request_{std::move(request)},
      bounds_{bounds},
      on_done_{std::move(on_done)} {
    RequestHead& head = request_.head;
    head.has_body = !request_.body.empty();
    if (head.has_body || head.method == "POST" || head.method == "PUT")
        head.headers.add(Token::content_length, head.headers.arena().copy(Digits{request_.body.size()}));
    timer_.start(bounds_.timeout);
    send(Pools::Reuse::allowed);
}

Fetch::~Fetch() {
    link_.abort(Failure::client_closed);
}

void Fetch::send(Pools::Reuse reuse) {
    const auto stream = pools_.open_stream(origin_, bounds_.pool, request_.head, *this, reuse);
    if (!stream) return abort(stream.error());
    link_.attach(**stream);
    if (link_.head(request_.head) == Flow::go || request_.body.empty()) resume();
}

void Fetch::resume() {
    if (link_.has_sent_end()) return;
    const int redos_before = redos_left_;
    if (!request_.body.empty()) std::ignore = link_.body(request_.body);
    if (redos_left_ == redos_before) link_.end();
}

Flow Fetch::head(ResponseHead& head) {
    response_.head = std::move(head);
    return Flow::go;
}

Flow Fetch::body(std::string_view chunk) {
    if (bounds_.max_body == 0) return Flow::go;
    response_.body += chunk;
    if (response_.body.size() > bounds_.max_body)
        fail("its answer is larger than " + config::format_size(bounds_.max_body));
    return Flow::go;
}

void Fetch::end(const Headers& trailers) {
    link_.note_end();
    response_.trailers = trailers.deep_copy();
    timer_.stop();
    loop_.yield(report_);
}

void Fetch::abort(Failure why) {
    link_.note_abort();
    if (link_.has_received_end()) return;
    const bool was_stale =
        why == Failure::never_sent || (why == Failure::stale_connection && request_.head.is_idempotent());
    if (was_stale && redos_left_-- > 0) return send(Pools::Reuse::forbidden);
    cause_ = why;
    fail(std::string{traits_of(why).cause});
}

void Fetch::fail(std::string why) {
    failure_ = std::move(why);
    link_.abort(Failure::client_closed);
    timer_.stop();
    loop_.yield(report_);
}

void Fetch::report() {
    const Callback on_done = std::move(on_done_);
    if (!failure_.empty()) return on_done(Error{failure_});
    on_done(std::move(response_));
}

}  // namespace gatehouse::http
