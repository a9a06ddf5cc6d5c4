#pragma once

// A request's target as it may be written down. The parameters of its path and its query keep their names and
// lose their values. One without "=" may itself be a token, so it is masked whole.

#include <fmt/core.h>

#include <string_view>

#include "base/text/text_buffer.hpp"

namespace gatehouse::telemetry {

// "/cart;jsessionid=S" gives "/cart;jsessionid=***". The result is `path` itself or lies in `room`, which is
// empty.
std::string_view masked_path(std::string_view path, TextBuffer& room);
// Likewise. The query is without its "?".
std::string_view masked_query(std::string_view query, TextBuffer& room);

// For an event's arguments: it costs nothing unless the line is written.
struct MaskedPath {
    std::string_view path;
};

}  // namespace gatehouse::telemetry

template <>
struct fmt::formatter<gatehouse::telemetry::MaskedPath> {
    static constexpr auto parse(format_parse_context& context) { return context.begin(); }
    static auto format(gatehouse::telemetry::MaskedPath masked, format_context& context) {
        gatehouse::TextBuffer room;
        return fmt::format_to(context.out(), "{}", gatehouse::telemetry::masked_path(masked.path, room));
    }
};
