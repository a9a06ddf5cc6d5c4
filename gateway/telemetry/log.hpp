#pragma once

// The event log: what an operator should know, from any thread. Writing never waits.

#include <fmt/core.h>

#include <string_view>

#include "base/text/text_buffer.hpp"
#include "base/time.hpp"
#include "telemetry/log_settings.hpp"
#include "telemetry/trace.hpp"

namespace gatehouse::telemetry {

class LogWriter;

// Until a writer is set, events go nowhere. It must outlive every thread that logs.
void set_event_writer(LogWriter* writer);
// From the control thread.
void configure_events(const std::string& gateway_name, Level level, LogFormat format);
std::optional<Level> level_named(std::string_view name);
// An operator's choice, in the place of the configured level. A request's trace may have one of its own.
void override_level(std::optional<Level> level);
// Starts each line with its level as the journal reads it.
void mark_levels_for_journal(bool marks);
// Names the calling thread in log lines and for tools such as top.
void name_this_thread(std::string_view name);

// "2026-01-05T09:44:30.953Z"
void append_timestamp(TextBuffer& out, WallTime time);
// "2026-01-05 09:44:30.953  INFO [name,trace,span] [pid] [thread] "
void append_text_prefix(TextBuffer& out, WallTime time, Level level, const Trace& trace);

bool is_logged(Level level, const Trace& trace);
// Writes how often warnings and errors were repeated in the periods that have ended by then: see Repeats.
void report_repeats(TimePoint now);
// Repeats are counted by `place`, or without one by the format.
void write_event(Level level, const Trace& trace, fmt::string_view format, fmt::format_args arguments,
                 const void* place = nullptr);

// log::warn("..."), or log::warn(trace, "...") for a line that belongs to a request.
template <Level level>
struct EventLogger {
    template <typename... Arguments>
    void operator()(const Trace& trace, fmt::format_string<Arguments...> format,
                    Arguments&&... arguments) const {
        if (is_logged(level, trace)) write_event(level, trace, format, fmt::make_format_args(arguments...));
    }
    template <typename... Arguments>
    void operator()(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
        write_event(level, Trace{}, format, fmt::make_format_args(arguments...));
    }
};

}  // namespace gatehouse::telemetry

namespace gatehouse::log {

inline constexpr telemetry::EventLogger<telemetry::Level::debug> debug;
inline constexpr telemetry::EventLogger<telemetry::Level::info> info;
inline constexpr telemetry::EventLogger<telemetry::Level::warn> warn;
inline constexpr telemetry::EventLogger<telemetry::Level::error> error;

}  // namespace gatehouse::log
