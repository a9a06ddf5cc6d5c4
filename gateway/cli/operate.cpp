// The commands that change what a running daemon does.

#include <fmt/core.h>

#include <thread>

#include "base/process.hpp"
#include "base/text/json.hpp"
#include "base/text/text.hpp"
#include "cli/control_client.hpp"
#include "cli/report.hpp"
#include "config/units.hpp"

namespace gatehouse::cli {
namespace {

int number_at(boost::json::object& report, std::string_view key) {
    return static_cast<int>(parse_digits<unsigned>(text_of(report[key])).value_or(0));
}

}  // namespace

ExitStatus reload(const Options& options) {
    return print_report(options, ask_daemon(options, {{"command", "reload"}}));
}

ExitStatus upgrade(const Options& options) {
    return print_report(options, ask_daemon(options, {{"command", "upgrade"}}));
}

// The answer comes when it has drained, a moment before its ports are free.
ExitStatus stop(const Options& options) {
    boost::json::object report = ask_daemon(options, {{"command", "stop"}});
    if (report.contains("pid")) Process{text_of(report["pid"])}.wait_for_exit(5s);
    return print_report(options, std::move(report));
}

// The first answer comes once no worker picks the server, so the count in the next can only fall.
ExitStatus drain(const Options& options) {
    boost::json::object command{
        {"command", "drain"}, {"service", options.service}, {"address", options.address}};
    const TimePoint deadline =
        std::chrono::steady_clock::now() + config::parse_duration(options.timeout).value_or(0s);
    boost::json::object report = ask_daemon(options, command);
    command["is_repeated"] = true;
    for (int shown = 0; report["ok"] == true; std::this_thread::sleep_for(50ms)) {
        report = ask_daemon(options, command);
        const int active = number_at(report, "active");
        if (active != std::exchange(shown, active) && !options.json && report["ok"] == true) {
            fmt::print("{} in flight\n", counted(static_cast<std::size_t>(active), "request"));
            std::fflush(stdout);
        }
        // A process that an upgrade has replaced may have requests there too.
        const bool old_process_drains = report.contains("old_process_drains");
        if (active == 0 && !old_process_drains) break;
        if (std::chrono::steady_clock::now() < deadline) continue;
        report["ok"] = false;
        report["message"] =
            fmt::format("{}, but has {} in flight after {}", text_of(report["message"]),
                        counted(static_cast<std::size_t>(active), "request"), options.timeout) +
            (old_process_drains ? ", and the process before the upgrade still drains" : "");
    }
    return print_report(options, std::move(report));
}

ExitStatus undrain(const Options& options) {
    return print_report(options, ask_daemon(options, {{"command", "undrain"},
                                                      {"service", options.service},
                                                      {"address", options.address}}));
}

ExitStatus breaker(const Options& options) {
    return print_report(
        options,
        ask_daemon(options, {{"command", "breaker"}, {"route", options.route}, {"state", options.value}}));
}

ExitStatus log_level(const Options& options) {
    return print_report(options, ask_daemon(options, {{"command", "log-level"},
                                                      {"level", options.value},
                                                      {"route", options.route},
                                                      {"for", options.time}}));
}

}  // namespace gatehouse::cli
