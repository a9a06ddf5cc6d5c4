#include "server/service_manager.hpp"

#include <fmt/core.h>
#include <systemd/sd-daemon.h>

#include "base/text/json_writer.hpp"

namespace gatehouse::server::service_manager {

namespace {

bool is_main_process = true;

}  // namespace

void set_main_process(bool is_main) {
    is_main_process = is_main;
}

void notify(const std::string& state) {
    if (is_main_process) ::sd_notify(0, state.c_str());
}

void notify_ready(std::string_view status) {
    TextBuffer line;
    append_on_one_line(line, status);
    notify(fmt::format("READY=1\nSTATUS={}", line.view()));
}

}  // namespace gatehouse::server::service_manager
