#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace gatehouse::config {

// "250ms", "1.5s", "1m30s"; the units are ms, s, m, h and d.
std::optional<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);

// "512B", "64KiB", "10MB".
std::optional<std::uint64_t> parse_size(std::string_view text);
std::string format_size(std::uint64_t bytes);

}  // namespace gatehouse::config

namespace gatehouse {

constexpr std::uint64_t operator""_KiB(unsigned long long count) {
    return count << 10U;
}
constexpr std::uint64_t operator""_MiB(unsigned long long count) {
    return count << 20U;
}

}  // namespace gatehouse
