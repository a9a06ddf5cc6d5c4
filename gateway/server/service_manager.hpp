#pragma once

// What systemd is told. Without it, these do nothing.

#include <sys/types.h>

#include <optional>
#include <string_view>

#include "base/time.hpp"

namespace gatehouse::server::service_manager {

// systemd hears only the main process, so a successor keeps quiet at first, and a predecessor afterwards.
void speak_as_main_process(bool is_main);
void tell_ready(std::string_view status);
void tell_reloading();
void tell_stopping(Duration drain_timeout);
void tell_alive();
void tell_main_process(pid_t successor);
// How soon it must hear tell_alive() again.
std::optional<Duration> watchdog_time();

}  // namespace gatehouse::server::service_manager
