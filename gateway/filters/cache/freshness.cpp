#include "filters/cache/freshness.hpp"

#include "http/message/date.hpp"

namespace gatehouse::filters {
namespace {

using http::Token;

Duration time_between(http::Date earlier, http::Date later) {
    return std::clamp<std::chrono::seconds>(later - earlier, 0s, http::longest_delta);
}

// Those that RFC 9110 lets a cache keep by a guess, less 206 and the errors of a server.
bool is_cacheable_by_default(int status) {
    return std::ranges::count(std::array{200, 203, 204, 300, 301, 308, 404, 410}, status) > 0;
}

bool must_not_be_stored(const http::ResponseHead& response, const http::CacheControl& control) {
    const http::Headers& headers = response.headers;
    const bool is_forbidden =
        control.must_understand ? http::usual_reason(response.status).empty() : control.no_store;
    // These answer the request's conditions, and so say nothing about the resource.
    const bool is_about_request =
        std::ranges::count(std::array{101, 206, 304, 412, 416}, response.status) > 0;
    return is_forbidden || is_about_request || control.is_private || headers.find("set-cookie") != nullptr ||
           headers.lists(Token::vary, "*") ||
           starts_ignoring_case(headers.value(Token::content_type), "text/event-stream");
}

std::optional<Duration> stated_lifetime(const http::Headers& headers, const http::CacheControl& control,
                                        http::Date sent) {
    if (control.s_maxage || control.max_age) return control.s_maxage ? control.s_maxage : control.max_age;
    const http::Field* const expires = headers.find("expires");
    if (expires == nullptr) return std::nullopt;
    return time_between(sent, http::parse_date(expires->value).value_or(sent));
}

// One that cannot be read may be any.
Duration stated_age(const http::Headers& headers) {
    const http::Field* const field = headers.find("age");
    std::string_view list = field == nullptr ? "0" : field->value;
    return http::parse_delta_seconds(trim(take_until(list, ','))).value_or(http::longest_delta);
}

}  // namespace

std::optional<Freshness> Freshness::of(const http::ResponseHead& response, const Arrival& arrival,
                                       const FreshnessDefaults& defaults) {
    const http::Headers& headers = response.headers;
    const auto control = http::CacheControl::of(headers);
    if (must_not_be_stored(response, control)) return std::nullopt;

    const http::Date today = http::date_of(arrival.date);
    const http::Date sent = http::parse_date(headers.value(Token::date)).value_or(today);
    auto lifetime = stated_lifetime(headers, control, sent);
    if (!lifetime && is_cacheable_by_default(response.status))
        lifetime = control.no_cache ? 0s : defaults.time_to_live;
    if (!lifetime) return std::nullopt;

    // A date is rounded down, so it makes a response seem up to a second older than it is.
    const Duration age =
        std::max(time_between(sent + 1s, today), stated_age(headers) + (arrival.now - arrival.asked_at));
    const Freshness freshness{
        .generated_at = arrival.now - age,
        .lifetime = control.no_cache ? 0s : *lifetime,
        .stale_if_error = control.stale_if_error.value_or(defaults.stale_if_error),
        .allows_stale = !control.must_revalidate && !control.no_cache && !control.s_maxage,
        .is_for_everybody = control.is_public || control.s_maxage};
    const bool can_be_revalidated = headers.has(Token::etag) || headers.has(Token::last_modified);
    return can_be_revalidated || freshness.may_stand_in(arrival.now) ? std::optional{freshness}
                                                                     : std::nullopt;
}

bool Freshness::satisfies(const http::CacheControl& request, TimePoint now) const {
    if (request.no_cache || (request.max_age && age(now) >= *request.max_age)) return false;
    return age(now) + request.min_fresh.value_or(0s) <
           lifetime + (allows_stale ? request.max_stale.value_or(0s) : 0s);
}

}  // namespace gatehouse::filters
