#include "server/service_manager.hpp"

#include <fmt/core.h>
#include <systemd/sd-daemon.h>

#include "base/json_writer.hpp"

namespace gatehouse::server::service_manager {

void tell_ready(std::string_view status) {
    TextBuffer line;
    append_on_one_line(line, status);
    ::sd_notify(0, fmt::format("READY=1\nSTATUS={}", line.view()).c_str());
}

void tell_reloading() {
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    ::sd_notify(0, fmt::format("RELOADING=1\nMONOTONIC_USEC={}\nSTATUS=reloading", now / 1us).c_str());
}

void tell_stopping(Duration drain_timeout) {
    ::sd_notify(
        0, fmt::format("STOPPING=1\nEXTEND_TIMEOUT_USEC={}\nSTATUS=draining", (drain_timeout + 10s) / 1us)
               .c_str());
}

void tell_alive() {
    ::sd_notify(0, "WATCHDOG=1");
}

void tell_main_process(pid_t successor) {
    ::sd_notify(0, fmt::format("MAINPID={0}\nSTATUS=upgraded to process {0}", successor).c_str());
}

std::optional<Duration> watchdog_time() {
    std::uint64_t microseconds = 0;
    if (::sd_watchdog_enabled(0, &microseconds) <= 0) return std::nullopt;
    return static_cast<std::int64_t>(microseconds) * 1us;
}

}  // namespace gatehouse::server::service_manager
