#pragma once

#include <cstdint>
#include <string>

#include "config/section.hpp"
#include "telemetry/trace.hpp"

namespace gatehouse::telemetry {

enum class LogFormat : std::uint8_t { text, json };

struct LogSettings {
    Level level = Level::info;
    LogFormat format = LogFormat::text;
    std::string output = "stderr";
    std::string access = "stdout";  // Empty when off.
    LogFormat access_format = LogFormat::json;
    bool access_query_values = false;
};

LogSettings parse_log(config::Section section);

}  // namespace gatehouse::telemetry
