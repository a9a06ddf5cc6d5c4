#pragma once

#include <optional>
#include <string_view>

#include "base/memory/arena.hpp"
#include "base/time.hpp"

namespace gatehouse::http {

// In seconds, since a WallTime cannot hold every year that a date may name.
using Date = std::chrono::sys_seconds;

// "Sun, 06 Nov 1994 08:49:37 GMT". Valid until the next call on this thread.
std::string_view format_date(Date date);
// Any of the three forms of RFC 9110.
std::optional<Date> parse_date(std::string_view text);

inline Date date_of(WallTime time) {
    return std::chrono::floor<std::chrono::seconds>(time);
}

}  // namespace gatehouse::http
