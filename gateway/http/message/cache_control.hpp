#pragma once

#include <optional>

#include "base/time.hpp"
#include "http/message/headers.hpp"

namespace gatehouse::http {

// The Cache-Control fields of a request or a response. Of a repeated directive the first counts. A time that
// cannot be read is zero, and "private" and "no-cache" cover the whole message even if they name fields.
struct CacheControl {
    static CacheControl of(const Headers& headers);

    std::optional<Duration> max_age;
    std::optional<Duration> s_maxage;
    std::optional<Duration> max_stale;
    std::optional<Duration> min_fresh;
    std::optional<Duration> stale_if_error;
    bool is_public = false;
    bool is_private = false;
    bool no_cache = false;
    bool no_store = false;
    bool no_transform = false;
    bool must_revalidate = false;  // Or proxy-revalidate.
    bool must_understand = false;
    bool only_if_cached = false;
};

// RFC 9111 caps delta-seconds at 2^31.
inline constexpr std::chrono::seconds longest_delta{std::int64_t{1} << 31U};
std::optional<Duration> parse_delta_seconds(std::string_view text);

}  // namespace gatehouse::http
