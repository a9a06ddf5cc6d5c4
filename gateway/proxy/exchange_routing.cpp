// How an exchange chooses its route, and after a failure, its fallback.

#include "proxy/exchange.hpp"
#include "route/dispatch.hpp"
#include "telemetry/log.hpp"
#include "telemetry/masking.hpp"

namespace gatehouse::proxy {

void Exchange::route() {
    route::Dispatch decision = route::dispatch(request_);
    if (const auto* const failure = std::get_if<Failure>(&decision)) return reject(*failure);
    if (auto* const response = std::get_if<route::LocalReply>(&decision)) return answer(std::move(*response));
    matched_ = std::get<route::RouteMatch>(decision);
    meter_ = matched_.route->meter.get();
    meter_->note_arrival();
    request_.trace.set_log_level(meter_->log_level);
    log::debug(request_.trace, "route {}: {} {} from {}", matched_.route->name(), request_.head.method,
               telemetry::MaskedPath{request_.head.path}, request_.caller.address_text);
    if (matched_.claim != nullptr && !quota_slot_.take(std::get<route::Claim>(matched_.claim->target)))
        return reject(Failure::app_full);
    serve(matched_);
}

void Exchange::serve(route::RouteMatch choice) {
    serving_ = choice;
    const route::Route& route = *choice.route;
    const auto* const forward = std::get_if<route::Forward>(&route.target);
    if (forward != nullptr && !is_falling_back() && !forward->is_split())
        upstream_info_.arm = &forward->arms.front();

    const bool has_filters = !route.filters.empty() || std::holds_alternative<route::Handler>(route.target) ||
                             (choice.claim != nullptr && !choice.claim->filters.empty());
    if (has_filters && !filtering_)
        filtering_ = std::make_unique<Filtering>(
            Filtering::Context{worker_, request_, client_, upload_, reply_, *this, *this});
    filtering_ ? filtering_->run(choice) : on_filters_passed();
}

void Exchange::on_filters_passed() {
    const route::Route& route = *serving_.route;
    if (std::max(request_.declared_size, bytes_in_) > route.max_body)
        return on_failure(Failure::body_too_large);

    if (const auto* const respond = std::get_if<route::Respond>(&route.target)) {
        return request_.head.would_mistake_for_tunnel(respond->status) ? on_failure(Failure::not_implemented)
                                                                       : answer(respond->response());
    }
    if (const auto* const redirect = std::get_if<route::Redirect>(&route.target)) {
        auto response = redirect->response(scope());
        return response ? answer(std::move(*response)) : on_failure(Failure::bad_request);
    }

    forward();
}

void Exchange::forward() {
    const route::RequestEdits edits{matched_, serving_};
    const route::Forward& target = edits.forward();
    const auto withheld = filtering_ ? filtering_->withheld_credentials() : filters::Chain::Keys{};
    auto backend_request = BackendRequest::make(request_, edits, {withheld.data(), withheld.size()});
    if (!backend_request) return on_failure(backend_request.error());

    if (filters::Interceptor* const cache = interceptor()) {
        using enum filters::Interceptor::Verdict;
        const auto verdict = filtering_->consult_interceptor(backend_request->head(), edits);
        if (verdict == answer) return play(*cache);
        if (verdict == not_cached) return reject(Failure::not_cached);
        if (verdict == wait) return;
    }
    if (target.mirror && !is_falling_back() && !upload_.has_been_offered()) {
        backend_request->head().authority =
            target.host == route::Forward::HostPolicy::client ? request_.head.authority : "";
        upload_.mirror_to(
            MirrorRequest::of(backend_request->head(), *target.mirror,
                              {worker_.loop, worker_.pools, worker_.index, worker_.mirror_requests}));
    }
    upstream_.reset(new UpstreamRequest{
        {worker_, request_, upload_, history_, *this}, *serving_.route, std::move(*backend_request)});
    upstream_->start(filtering_ ? filtering_->chosen_service() : nullptr);
}

void Exchange::on_filter_failure(Failure why, bool is_from_handler) {
    const bool is_broken = why == Failure::plugin_failed;
    const bool is_refusal = traits_of(why).blame == Blame::client || why == Failure::auth_unavailable;
    if (is_refusal || (is_broken && !is_from_handler && !is_falling_back())) return reject(why);
    if (is_from_handler && !request_.head.is_idempotent()) history_.forbids_resending = true;
    on_failure(why);
}

void Exchange::on_failure(Failure why) {
    if (!is_falling_back()) {
        if (traits_of(why).blame == Blame::client) return reject(why);
        failure_ = why;
        note_matched_arm();
        failed_call_ = std::move(upstream_);
    }
    if (filters::Interceptor* const cache = interceptor()) {
        if (cache->stands_in()) return play(*cache);
        filtering_->end_interception();
    }
    upstream_.reset();
    const auto fallback = next_fallback();
    if (!fallback) return answer_with_first_failure();
    log::debug(request_.trace, "route {}: {}; falling back to {}", serving_.route->name(),
               traits_of(why).cause, fallback->route->name());
    // The failed backend may still be reading, but from here on the body is the fallback's.
    upload_.detach();
    serve(*fallback);
    restart_idle_timer();
}

std::optional<route::RouteMatch> Exchange::next_fallback() const {
    const auto can_serve = [&](const route::Route& route) {
        return route::can_stand_in(route, request_.head.method,
                                   {history_.forbids_resending, upload_.is_replayable()}) &&
               (route.is_canned() || !filtering_ || filtering_->is_guarded_alike(route));
    };
    const route::Route* route = serving_.route;
    do {
        route = route->next_after(*matched_.route);
        if (route == nullptr) return std::nullopt;
    } while (!can_serve(*route));

    const auto& patterns = route->matcher.patterns;
    const auto own = std::ranges::find_if(
        patterns, [&](const routing::Pattern& each) { return each.matches(request_.for_routing.path); });
    return route::RouteMatch{route, own == patterns.end() ? matched_.pattern : &*own, matched_.claim};
}

void Exchange::answer_with_first_failure() {
    serving_ = matched_;
    upstream_ = std::move(failed_call_);
    if (failure_ == Failure::upstream_status) return upstream_->release();
    answer(route::problem(failure_.value_or(Failure::upstream_reset), request_));
}

}  // namespace gatehouse::proxy
