#pragma once

// What systemd is told. Without it, these do nothing.

#include <string>

namespace gatehouse::server::service_manager {

// systemd hears only the main process, so a successor keeps quiet at first, and a predecessor afterwards.
void set_main_process(bool is_main);
// With the assignments of sd_notify(3).
void notify(const std::string& state);
void notify_ready(std::string_view status);

}  // namespace gatehouse::server::service_manager
