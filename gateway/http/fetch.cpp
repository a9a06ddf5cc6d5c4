#include "http/fetch.hpp"

#include "config/units.hpp"

namespace gatehouse::http {

Fetch::Fetch(net::Loop& loop, Pools& pools, std::shared_ptr<Origin> origin, RequestHead request,
             Bounds bounds, Callback on_done)
    : loop_{loop},
      pools_{pools},
      origin_{std::move(origin)},
      request_{std::move(request)},
      bounds_{bounds},
      on_done_{std::move(on_done)} {
    timer_.start(bounds_.timeout);
    send(Pools::Reuse::allowed);
}

Fetch::~Fetch() {
    link_.abort(Failure::client_closed);
}

void Fetch::send(Pools::Reuse reuse) {
    const auto stream = pools_.open_stream(origin_, PoolSettings{}, request_, *this, reuse);
    if (!stream) return abort(stream.error());
    link_.attach(**stream);
    std::ignore = link_.head(request_);
    link_.end();
}

Flow Fetch::head(ResponseHead& head) {
    response_.head = std::move(head);
    return Flow::go;
}

Flow Fetch::body(std::string_view chunk) {
    response_.body += chunk;
    if (response_.body.size() > bounds_.max_body)
        fail("its answer is larger than " + config::format_size(bounds_.max_body));
    return Flow::go;
}

void Fetch::end(const Headers& /*trailers*/) {
    link_.note_end();
    timer_.stop();
    loop_.yield(report_);
}

void Fetch::abort(Failure why) {
    link_.note_abort();
    const bool was_stale =
        why == Failure::never_sent || (why == Failure::stale_connection && request_.is_idempotent());
    if (was_stale) return send(Pools::Reuse::forbidden);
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
