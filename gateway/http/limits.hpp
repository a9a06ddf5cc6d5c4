#pragma once

#include <cstddef>
#include <optional>

#include "base/time.hpp"
#include "config/section.hpp"
#include "config/units.hpp"

namespace gatehouse::http {

// For a head, and likewise for trailers.
struct HeadLimits {
    std::size_t max_size = 64_KiB;
    std::size_t max_fields = 128;
};

constexpr HeadLimits backend_head_limits{64_KiB, 1024};
// A larger one is charged to `max_buffered`.
constexpr std::size_t usual_head_size = 8_KiB;
constexpr int max_interim_responses = 32;

// What a client may ask of the gateway: [limits].
struct Limits {
    std::size_t max_connections = 100'000;
    std::optional<std::size_t> max_connections_per_client;
    std::uint64_t max_buffered = UINT64_MAX;
    HeadLimits head;
    std::uint32_t max_streams = 128;
    Duration head_timeout = 10s;
    Duration body_timeout = 30s;
    Duration keep_alive_timeout = 75s;
};

Limits parse_limits(config::Section section);

}  // namespace gatehouse::http
