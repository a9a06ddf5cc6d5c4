#pragma once

// What RFC 9111 lets a shared cache keep, and for how long.

#include "http/message/cache_control.hpp"
#include "http/message/message.hpp"

namespace gatehouse::filters {

struct FreshnessDefaults {
    std::optional<Duration> time_to_live;
    Duration stale_if_error{};
};

struct Freshness {
    struct Arrival {
        TimePoint asked_at;
        TimePoint now;
        WallTime date;
    };

    // Nothing if the response must not be stored, or would be of no use.
    static std::optional<Freshness> of(const http::ResponseHead& response, const Arrival& arrival,
                                       const FreshnessDefaults& defaults);

    Duration age(TimePoint now) const { return std::max<Duration>(now - generated_at, 0s); }
    // Whether it may be served without asking the backend.
    bool satisfies(const http::CacheControl& request, TimePoint now) const;
    bool may_stand_in(TimePoint now) const {
        return allows_stale ? age(now) < lifetime + stale_if_error : satisfies({}, now);
    }

    TimePoint generated_at;
    Duration lifetime{};
    Duration stale_if_error{};
    bool allows_stale = true;
    bool is_for_everybody = false;  // Even if the request was personal.
};

}  // namespace gatehouse::filters
