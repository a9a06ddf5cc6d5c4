#include "server/service_manager.hpp"

#include <fmt/core.h>
#include <systemd/sd-daemon.h>

#include "base/text/json_writer.hpp"

namespace gatehouse::server::service_manager {

namespace {

bool is_main_process = true;

void notify(const std::string& message) {
    if (is_main_process) ::sd_notify(0, message.c_str());
}

}  // namespace

void set_main_process(bool is_main) {
    is_main_process = is_main;
}

void notify_ready(std::string_view status) {
    TextBuffer line;
    append_on_one_line(line, status);
    notify(fmt::format("READY=1\nSTATUS={}", line.view()));
}

void notify_reloading() {
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    notify(fmt::format("RELOADING=1\nMONOTONIC_USEC={}\nSTATUS=reloading", now / 1us));
}

void notify_stopping(Duration drain_timeout) {
    notify(fmt::format("STOPPING=1\nEXTEND_TIMEOUT_USEC={}\nSTATUS=draining", (drain_timeout + 10s) / 1us));
}

void notify_watchdog() {
    notify("WATCHDOG=1");
}

void notify_main_pid(pid_t successor) {
    notify(fmt::format("MAINPID={0}\nSTATUS=upgraded to process {0}", successor));
}

std::optional<Duration> watchdog_timeout() {
    std::uint64_t microseconds = 0;
    if (::sd_watchdog_enabled(0, &microseconds) <= 0) return std::nullopt;
    return static_cast<std::int64_t>(microseconds) * 1us;
}

}  // namespace gatehouse::server::service_manager
