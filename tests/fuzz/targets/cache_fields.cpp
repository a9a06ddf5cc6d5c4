// The input is the fields of both a request and its response.

#include "checks.hpp"
#include "filters/cache/freshness.hpp"
#include "http/message/conditional.hpp"

namespace gatehouse::fuzz {
namespace {

void check_freshness(http::ResponseHead response) {
    const TimePoint now{1000h};
    const filters::Freshness::Arrival arrival{now - 1s, now, WallTime{std::chrono::years{55}}};
    const filters::FreshnessDefaults defaults{10s, 1h};
    if (const auto freshness = filters::Freshness::of(response, arrival, defaults)) {
        require(freshness->age(now) >= 1s, "a response is as old as its way was long");
        require(freshness->lifetime >= 0s && freshness->lifetime <= http::longest_delta,
                "a lifetime is bounded");
        require(
            !freshness->satisfies(http::CacheControl::of(response.headers), now + 3 * http::longest_delta),
            "all goes stale");
    }
    response.headers.add(http::Token::cache_control, "private");
    require(!filters::Freshness::of(response, arrival, defaults), "nothing hides a later private");
}

void check_conditions(std::string_view input, std::uint64_t size) {
    const http::RequestHead request{.method = "GET", .headers = fields_in(input)};
    http::ResponseHead response{.status = 200, .headers = fields_in(input)};
    response.headers.remove(http::Token::content_length);
    const http::Slice slice = http::fit_to_request(response, size, request);
    require(slice.offset <= size && slice.size <= size - slice.offset, "a range is within the body");
    require(response.status != 200 || slice.size == size, "a 200 is whole");
    if (response.status != 304)
        require_equal(response.headers.value(http::Token::content_length), Digits{slice.size},
                      "the length is the slice's");
}

}  // namespace

void check_input(std::string_view input) {
    check_freshness({.status = 200, .headers = fields_in(input)});
    for (const std::uint64_t size : {0U, 1U, 1000U}) check_conditions(input, size);
}

}  // namespace gatehouse::fuzz
