// What a cache makes of the backend's response.

#include "filters/cache/transaction.hpp"
#include "filters/worker_context.hpp"
#include "http/message/date.hpp"

namespace gatehouse::filters {
namespace {

// How long after a response that could not be shared, requests for its URL do not wait for each other.
constexpr Duration uncacheable_time = 30s;

// How long in all a leader's client may hold up those who wait.
constexpr Duration time_for_a_leaders_client = 250ms;

bool is_server_error(int status) {
    return status == 500 || (status >= 502 && status <= 504);
}

// Others are about this one request, or about the server.
bool describes_the_resource(int status) {
    return (status < 400 && status != 206 && status != 304) || status == 404 || status == 410;
}

}  // namespace

Interceptor::Verdict CacheTransaction::on_backend_response(http::ResponseHead& response,
                                                           const http::RequestHead& to_backend) {
    if (!lists("GET,HEAD,OPTIONS,TRACE", to_backend.method) && response.status < 400)
        invalidate(response.headers);
    if (is_server_error(response.status) && has_good_answer() && stands_in()) return Verdict::answer;
    if (!may_store_) return Verdict::forward;

    if (!response.headers.has(http::Token::date))
        response.headers.add(http::Token::date, response.headers.arena().copy(http::format_date(
                                                    http::date_of(std::chrono::system_clock::now()))));
    if (is_revalidating_ && response.status == 304) {
        if (!is_about_another_version(response.headers)) {
            revalidate(response, to_backend);
            return Verdict::answer;
        }
        if (!audience_.is_personal) conclusion_.outdated = stored_;
        stored_ = nullptr;
        is_revalidating_ = false;
        is_asking_again_ = true;
        return Verdict::ask_again;
    }

    if (!audience_.is_personal && describes_the_resource(response.status)) conclusion_.outdated = stored_;
    const auto freshness = freshness_of(response);
    const auto size = parse_digits<std::size_t>(response.headers.value(http::Token::content_length));
    if (freshness) arriving_body_ = filter.store->begin_body();
    if (freshness && arriving_body_->reserve(response.has_body ? size.value_or(0) : 0)) {
        arriving_ = std::make_shared<StoredResponse>(
            response, StoredResponse::Asking{audience_.digest, to_backend}, *freshness, arriving_body_);
        return Verdict::forward;
    }
    if (conclusion_.has_led && response.status != 304 && response.status < 500)
        conclusion_.uncacheable_until = now() + uncacheable_time;
    conclude(nullptr);
    return Verdict::forward;
}

// Tags are compared weakly, since a server that compresses may weaken them in only some responses.
bool CacheTransaction::is_about_another_version(const http::Headers& not_modified) const {
    const auto opaque = [](std::string_view tag) { return tag.substr(tag.starts_with("W/") ? 2 : 0); };
    const std::string_view stored = stored_->value_of(http::Token::etag);
    const std::string_view given = not_modified.value(http::Token::etag);
    return !stored.empty() && !given.empty() && opaque(stored) != opaque(given);
}

void CacheTransaction::revalidate(const http::ResponseHead& not_modified,
                                  const http::RequestHead& to_backend) {
    const http::ResponseHead& head = revalidated_head_.emplace(stored_->head_after(not_modified.headers));
    const auto freshness = freshness_of(head);
    if (!audience_.is_personal) conclusion_.outdated = stored_;
    conclude(freshness
                 ? std::make_shared<StoredResponse>(
                       head, StoredResponse::Asking{audience_.digest, to_backend}, *freshness, stored_->body)
                 : nullptr);
    note("revalidated", "fwd=stale; fwd-status=304");
}

std::optional<Freshness> CacheTransaction::freshness_of(const http::ResponseHead& response) const {
    if (is_for_another_audience_) return std::nullopt;
    const auto freshness =
        Freshness::of(response, {asked_at_, now(), std::chrono::system_clock::now()}, filter.defaults);
    return freshness && audience_.is_personal && !freshness->is_for_everybody ? std::nullopt : freshness;
}

void CacheTransaction::on_backend_body(std::string_view chunk) {
    if (!arriving_ || arriving_body_->append(chunk)) return;
    conclusion_.uncacheable_until = now() + uncacheable_time;
    conclude(nullptr);
}

void CacheTransaction::on_backend_flow(http::Flow flow) {
    if (!arriving_) return;
    if (!slow_client_) {
        slow_client_.emplace(context.worker.loop.timers(), [this] { on_client_too_slow(); });
        time_left_for_client_ = conclusion_.has_led ? time_for_a_leaders_client : filter.collapse_timeout;
    }
    if (slow_client_->is_running()) time_left_for_client_ = slow_client_->remaining();
    flow == http::Flow::pause ? slow_client_->start(time_left_for_client_) : slow_client_->stop();
}

// First it gives up the lead, and later the memory too.
void CacheTransaction::on_client_too_slow() {
    if (!std::exchange(conclusion_.has_led, false)) return conclude(nullptr);
    filter.store->conclude(context.worker.index, key_, {.has_led = true, .is_abandoned = true});
    slow_client_->start(filter.collapse_timeout);
}

void CacheTransaction::on_backend_end(const http::Headers& trailers) {
    if (!arriving_) return;
    arriving_body_->trim();
    if (!trailers.empty()) conclusion_.uncacheable_until = now() + uncacheable_time;
    conclude(trailers.empty() ? arriving_ : nullptr);
}

bool CacheTransaction::stands_in() {
    conclude(nullptr);
    if (has_good_answer()) note("stale", "fwd=stale; detail=stale-if-error");
    return has_good_answer();
}

bool CacheTransaction::has_good_answer() const {
    return stored_ && stored_->status < 500 && stored_->freshness.may_stand_in(now());
}

void CacheTransaction::conclude(std::shared_ptr<const StoredResponse> added) {
    if (added && !added->freshness.satisfies({}, now()))
        conclusion_.uncacheable_until = now() + uncacheable_time;
    conclusion_.added = std::move(added);
    arriving_ = nullptr;
    arriving_body_ = nullptr;
    if (slow_client_) slow_client_->stop();
    Store::Conclusion conclusion = std::exchange(conclusion_, {});
    if (conclusion.has_led || conclusion.added || conclusion.outdated)
        filter.store->conclude(context.worker.index, key_, std::move(conclusion));
}

void CacheTransaction::invalidate(const http::Headers& response) const {
    Messages& messages = context.messages;
    filter.store->invalidate(key_of(messages.head.path, messages.head.query));
    const std::string_view origin =
        messages.arena().join({messages.scheme, "://", context.public_authority, "/"});
    for (const http::Field& field : response) {
        if (field.token != http::Token::location && !field.is_named("content-location")) continue;
        const std::string_view target =
            field.value.substr(starts_ignoring_case(field.value, origin) ? origin.size() - 1 : 0);
        if (target.starts_with('/')) filter.store->invalidate(key_of(target.substr(0, target.find('#')), ""));
    }
}

}  // namespace gatehouse::filters
