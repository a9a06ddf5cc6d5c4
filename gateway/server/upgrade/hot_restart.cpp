#include "server/upgrade/hot_restart.hpp"

#include <fmt/core.h>
#include <csignal>

#include "net/tcp/socket.hpp"
#include "server/service_manager.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::server {
namespace {

void refuse_upgrade(const Command& command, const std::string& why) {
    log::error("upgrade refused; this process keeps serving: {}", why);
    boost::json::object report =
        report_of(false, "the upgrade is refused, and the old process keeps serving");
    report["text"] = why.ends_with('\n') ? why : why + '\n';
    report["reason"] = why;
    command.answer(report);
}

}  // namespace

bool can_take_over(const Handover& handover, const PreparedConfig& prepared,
                   config::Diagnostics& diagnostics) {
    // An app that is refused here has no earlier version to go on with.
    const setup::Apps& apps = prepared.assembly.apps;
    const auto is_lost = [&](const boost::json::value& name) {
        return apps.all().contains(text_of(name)) && !apps.serving(text_of(name));
    };
    if (std::ranges::any_of(items_of(handover["serving_apps"]), is_lost))
        diagnostics.add_all(prepared.of_apps);
    setup::reject_what_needs_a_restart(prepared.configuration, text_of(handover["control_socket"]),
                                       text_of(handover["apps_are_in"]), diagnostics);
    return !diagnostics.has_errors();
}

HotRestart::HotRestart(const Parts& parts, OnReplaced on_replaced)
    : parts_{parts}, on_replaced_{std::move(on_replaced)}, predecessor_{text_of(parts.handover["pid"])} {
    service_manager::set_main_process(!parts_.handover.is_upgrade());
    if (predecessor_.descriptor() >= 0)
        predecessor_exit_.start(predecessor_.descriptor(), {.readable = true});
    parts_.discovery.remember(discovery::HandoverState::from(parts_.handover["discovery"]));
    for (const auto& [key, service] : parts_.background) service->restore(parts_.handover[key]);
}

// Until now the predecessor has answered commands and checks, and would have gone on if this process had
// failed.
void HotRestart::finish_taking_over() {
    if (parts_.handover.is_upgrade()) {
        std::vector<std::string> files;
        for (const auto& file : items_of(parts_.handover["control_files"])) files.push_back(text_of(file));
        parts_.control_socket.take_over(adopt_descriptor(parts_.handover["control_descriptor"]),
                                        std::move(files));
    }
    std::string line{ready_word};
    for (const std::string& entry : parts_.discovery.registrations().entries())
        line.append(" ").append(entry);
    to_predecessor_ = parts_.handover.report(line + '\n');
    if (to_predecessor_ && !predecessor_watch_.start(to_predecessor_.get(), {})) become_main_process();
    parts_.listeners.open_admin(parts_.config.configuration().admin);
    for (const InheritedSocket& inherited : parts_.handover.sockets()) {
        if (inherited.socket.use_count() == 1)
            log::warn("systemd has passed a socket for {}, which no listener has",
                      net::local_address(*inherited.socket).text());
    }
}

void HotRestart::become_main_process() {
    predecessor_watch_.stop();
    to_predecessor_ = {};
    // A rotation's signal may have gone to the predecessor.
    parts_.logs.reopen();
    service_manager::set_main_process(true);
    if (!parts_.changes.is_closed())
        service_manager::notify_ready(
            fmt::format("upgraded: {}", counted(parts_.config.snapshot().routes->count(), "route")));
}

void HotRestart::upgrade(const std::string& configuration_path, const Command& command) {
    if (::getpid() == 1)
        return refuse_upgrade(command, "as process 1, gatehouse would take its container with it");
    log::info("starting a new process");
    parts_.changes.hold();
    parts_.discovery.let_save(false);
    successor_ = std::make_unique<Successor>(parts_.loop, configuration_path, payload(),
                                             [this, command](const Result<Successor::Ready>& result) {
                                                 if (result) return on_successor_ready(command, *result);
                                                 successor_.reset();
                                                 refuse_upgrade(command, result.error().message);
                                                 parts_.discovery.let_save(true);
                                                 parts_.changes.finish();
                                             });
}

Successor::Payload HotRestart::payload() const {
    Successor::Payload payload{.sockets = parts_.handover.sockets()};
    for (const Listener& listener : parts_.listeners.all()) {
        if (std::ranges::count(payload.sockets, listener.socket, &InheritedSocket::socket) == 0)
            payload.sockets.push_back({listener.socket, listener.name});
    }
    const ControlSocket& control = parts_.control_socket;
    if (control.descriptor() >= 0) payload.other_descriptors.push_back(control.descriptor());
    const setup::GatewaySettings& gateway = parts_.config.configuration().gateway;
    const setup::Apps& apps = parts_.config.apps();
    boost::json::array serving_apps;
    for (const auto& [name, app] : apps.all()) {
        if (app.serving) serving_apps.emplace_back(name);
    }
    payload.state = {{"pid", ::getpid()},
                     {"serving_apps", std::move(serving_apps)},
                     {"control_descriptor", control.descriptor()},
                     {"control_files", boost::json::array(control.files().begin(), control.files().end())},
                     {"control_socket", gateway.control_socket},
                     {"apps_are_in", apps.deployed().empty() ? "" : gateway.state_dir},
                     {"ticket_keys", parts_.listeners.ticket_keys()},
                     {"overrides", parts_.config.overrides().to_json()},
                     {"discovery", parts_.discovery.memory().to_json()}};
    for (const auto& [key, service] : parts_.background) payload.state[key] = service->save();
    return payload;
}

void HotRestart::on_successor_ready(const Command& command, const Successor::Ready& successor) {
    const pid_t process = successor.process;
    service_manager::notify_main_pid(process);
    successor_.reset();
    service_manager::set_main_process(false);
    log::info("process {} has taken over", process);
    boost::json::object report =
        report_of(true, fmt::format("upgraded: process {} serves, and {} drains", process, ::getpid()));
    report["pid"] = process;

    if (parts_.changes.has_waiting_signal("reload")) ::kill(process, SIGHUP);
    parts_.control_socket.leave_to_successor();
    parts_.admin.leave_to_successor();
    parts_.discovery.registrations().leave_to_successor(successor.registry_entries);
    is_replaced_ = true;
    parts_.changes.close_after_current();
    on_replaced_([command, report] { command.answer(report); });
}

}  // namespace gatehouse::server
