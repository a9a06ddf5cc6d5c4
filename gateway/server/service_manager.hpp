#pragma once

// What systemd is told. Without it, these do nothing.

#include <sys/types.h>

#include <optional>
#include <string_view>

#include "base/time.hpp"

namespace gatehouse::server::service_manager {

// systemd hears only the main process, so a successor keeps quiet at first, and a predecessor afterwards.
void set_main_process(bool is_main);
void notify_ready(std::string_view status);
void notify_reloading();
void notify_stopping(Duration drain_timeout);
void notify_watchdog();
void notify_main_pid(pid_t successor);
// How soon it must hear notify_watchdog() again.
std::optional<Duration> watchdog_timeout();

}  // namespace gatehouse::server::service_manager
