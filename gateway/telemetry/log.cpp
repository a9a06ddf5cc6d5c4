#include "telemetry/log.hpp"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <mutex>
#include <set>

#include "base/text/json_writer.hpp"
#include "base/text/text.hpp"
#include "telemetry/log_writer.hpp"
#include "telemetry/repeats.hpp"

namespace gatehouse::telemetry {
namespace {

std::atomic<LogWriter*> event_writer{nullptr};
std::atomic<Level> least_level{Level::info};
std::atomic<std::optional<Level>> overriding_level{std::nullopt};
std::atomic<bool> marks_levels{false};
std::atomic<LogFormat> event_format{LogFormat::text};
std::atomic<const char*> name_of_gateway{"gatehouse"};
thread_local std::string given_name;

struct SharedRepeats {
    std::mutex mutex;
    Repeats repeats;
};
// Never destroyed, since a plugin's thread may log while the process exits.
SharedRepeats& shared_repeats = *new SharedRepeats;

bool is_repeat(const void* place, Level level, std::string_view message) {
    const std::lock_guard lock{shared_repeats.mutex};
    return !shared_repeats.repeats.admits(place, level, message, std::chrono::steady_clock::now());
}

// A plugin's own thread may have got a name by other means.
std::string_view name_of_thread() {
    if (!given_name.empty()) return given_name;
    thread_local std::array<char, 16> from_system{};
    ::pthread_getname_np(::pthread_self(), from_system.data(), from_system.size());
    return from_system.data();
}

struct LevelNames {
    std::string_view json;
    std::string_view text;
    std::string_view journal;
};
constexpr auto level_names = std::to_array<LevelNames>({{"debug", "DEBUG", "<7>"},
                                                        {"info", " INFO", "<6>"},
                                                        {"warn", " WARN", "<4>"},
                                                        {"error", "ERROR", "<3>"}});

void append_time(TextBuffer& out, WallTime time, char separator) {
    // Breaking a time into its parts is slow, and once a second is enough.
    thread_local std::time_t cached_second = -1;
    thread_local std::array<char, 20> cached{};
    const std::time_t second = std::chrono::system_clock::to_time_t(time);
    if (second != cached_second) {
        std::tm parts{};
        std::strftime(cached.data(), cached.size(), "%F %T", ::gmtime_r(&second, &parts));
        cached_second = second;
    }
    cached[10] = separator;
    const Digits padded{1000 + static_cast<std::uint64_t>(time.time_since_epoch() % 1s / 1ms)};
    out << cached.data() << '.' << std::string_view{padded}.substr(1);
}

void append_json_event(TextBuffer& out, WallTime time, Level level, const Trace& trace,
                       std::string_view message) {
    TextBuffer timestamp;
    append_timestamp(timestamp, time);
    JsonWriter json{out};
    json.open('{').key("time").string(timestamp.view());
    json.key("level").string(level_names.at(static_cast<std::size_t>(level)).json);
    json.key("gateway").string(name_of_gateway.load()).key("thread").string(name_of_thread());
    if (!trace.id().empty()) json.key("trace_id").string(trace.id()).key("span_id").string(trace.span_id());
    json.key("message").string(message).close('}');
}

void write_line(LogWriter& writer, Level level, const Trace& trace, std::string_view message) {
    const WallTime now = std::chrono::system_clock::now();

    TextBuffer line;
    if (marks_levels) line << level_names.at(static_cast<std::size_t>(level)).journal;
    if (event_format == LogFormat::json) {
        append_json_event(line, now, level, trace, message);
    } else {
        append_text_prefix(line, now, level, trace);
        append_on_one_line(line, message);
    }
    writer.write((line << '\n').view());
}

}  // namespace

void set_event_writer(LogWriter* writer) {
    event_writer = writer;
}

void configure_events(const std::string& gateway_name, Level level, LogFormat format) {
    // Another thread may be reading the previous name, so names are kept.
    static std::set<std::string> names;
    name_of_gateway = names.insert(gateway_name).first->c_str();
    least_level = level;
    event_format = format;
}

std::optional<Level> level_named(std::string_view name) {
    const auto* const found = std::ranges::find(level_names, name, &LevelNames::json);
    return found == level_names.end() ? std::nullopt
                                      : std::optional{static_cast<Level>(found - level_names.begin())};
}

void override_level(std::optional<Level> level) {
    overriding_level = level;
}

void mark_levels_for_journal(bool marks) {
    marks_levels = marks;
}

void name_this_thread(std::string_view name) {
    given_name = name;
    // The first thread's name is the process's, by which people look for it.
    if (::gettid() != ::getpid()) ::pthread_setname_np(::pthread_self(), given_name.substr(0, 15).c_str());
}

void append_timestamp(TextBuffer& out, WallTime time) {
    append_time(out, time, 'T');
    out << 'Z';
}

void append_text_prefix(TextBuffer& out, WallTime time, Level level, const Trace& trace) {
    static const Digits process_id{static_cast<std::uint64_t>(::getpid())};
    append_time(out, time, ' ');
    out << ' ' << level_names.at(static_cast<std::size_t>(level)).text << " [" << name_of_gateway.load()
        << ',' << trace.id() << ',' << trace.span_id() << "] [" << process_id << "] [" << name_of_thread()
        << "] ";
}

bool is_logged(Level level, const Trace& trace) {
    if (const auto own = trace.log_level()) return level >= *own;
    const auto overriding = overriding_level.load(std::memory_order_relaxed);
    return level >= (overriding ? *overriding : least_level.load(std::memory_order_relaxed));
}

void write_event(Level level, const Trace& trace, fmt::string_view format, fmt::format_args arguments,
                 const void* place) {
    LogWriter* const writer = event_writer;
    if (writer == nullptr || !is_logged(level, trace)) return;

    fmt::memory_buffer formatted;
    fmt::vformat_to(std::back_inserter(formatted), format, arguments);
    const std::string_view message{formatted.data(), formatted.size()};
    if (level < Level::warn || !is_repeat(place == nullptr ? format.data() : place, level, message))
        write_line(*writer, level, trace, message);
}

void report_repeats(TimePoint now) {
    std::unique_lock lock{shared_repeats.mutex};
    const std::vector<Repeats::Summary> summaries = shared_repeats.repeats.take_summaries(now);
    lock.unlock();
    LogWriter* const writer = event_writer;
    if (writer == nullptr) return;
    for (const auto& [level, text] : summaries) write_line(*writer, level, Trace{}, text);
}

}  // namespace gatehouse::telemetry
