// Both sides of an upgrade.

#include <fmt/core.h>

#include <csignal>

#include "net/tcp/socket.hpp"
#include "server/daemon.hpp"
#include "server/service_manager.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::server {

void Daemon::upgrade(const Command& command) {
    if (::getpid() == 1)
        return on_successor(command, Error{"as process 1, gatehouse would take its container with it"});
    log::info("starting a new process");
    state_ = State::changing;
    discovery_->let_save(false);

    Successor::Payload payload{.sockets = handover_.sockets()};
    const auto add_socket = [&](const Listener& listener) {
        if (std::ranges::count(payload.sockets, listener.socket, &HeldSocket::socket) == 0)
            payload.sockets.push_back({listener.socket, listener.name});
    };
    std::ranges::for_each(listeners_, add_socket);
    if (admin_socket_) add_socket(*admin_socket_);
    if (control_socket_.descriptor() >= 0) payload.other_descriptors.push_back(control_socket_.descriptor());
    const std::vector<std::string>& files = control_socket_.files();
    boost::json::array serving_apps;
    for (const auto& [name, app] : apps_.all()) {
        if (app.serving) serving_apps.emplace_back(name);
    }
    payload.state = {{"pid", ::getpid()},
                     {"serving_apps", std::move(serving_apps)},
                     {"control_descriptor", control_socket_.descriptor()},
                     {"control_files", boost::json::array(files.begin(), files.end())},
                     {"control_socket", configuration_.gateway.control_socket},
                     {"apps_are_in", apps_.deployed().empty() ? "" : configuration_.gateway.state_dir},
                     {"ticket_keys", ticket_keys_.to_text()},
                     {"overrides", overrides_.to_json()},
                     {"key_sets", key_fetcher_->to_json()},
                     {"discovery", discovery_->memory().to_json()}};
    successor_ = std::make_unique<Successor>(
        control_, configuration_path_, std::move(payload),
        [this, command](const Result<Successor::Ready>& result) { on_successor(command, result); });
}

void Daemon::on_successor(const Command& command, const Result<Successor::Ready>& result) {
    if (result) service_manager::tell_main_process(result->process);
    successor_.reset();
    if (!result) {
        const std::string& why = result.error().message;
        log::error("upgrade refused; this process keeps serving: {}", why);
        boost::json::object report =
            report_of(false, "the upgrade is refused, and the old process keeps serving");
        report["text"] = why.ends_with('\n') ? why : why + '\n';
        report["reason"] = why;
        command.answer(report);
        discovery_->let_save(true);
        return settle();
    }

    const pid_t process = result->process;
    service_manager::speak_as_main_process(false);
    log::info("process {} has taken over", process);
    boost::json::object report =
        report_of(true, fmt::format("upgraded: process {} serves, and {} drains", process, ::getpid()));
    report["pid"] = process;
    after_closing_ = [command, report] { command.answer(report); };

    if (is_signalled(&Daemon::reload)) ::kill(process, SIGHUP);
    control_socket_.leave_to_successor();
    admin_.leave_to_successor();
    is_replaced_ = true;
    discovery_->registrations().leave_to_successor(result->registry_entries);
    begin_draining();
}

bool Daemon::can_take_over(const Prepared& prepared, config::Diagnostics& diagnostics) {
    // An app that is refused here has no earlier version to go on with.
    const setup::Apps& apps = prepared.assembly.apps;
    const auto is_lost = [&](const boost::json::value& name) {
        return apps.all().contains(text_of(name)) && !apps.serving(text_of(name));
    };
    if (std::ranges::any_of(items_of(handover_["serving_apps"]), is_lost))
        diagnostics.add_all(prepared.of_apps);
    setup::reject_what_needs_a_restart(prepared.configuration, text_of(handover_["control_socket"]),
                                       text_of(handover_["apps_are_in"]), diagnostics);
    return !diagnostics.has_errors();
}

void Daemon::restore_inherited_state() {
    service_manager::speak_as_main_process(!handover_.is_upgrade());
    predecessor_ = Process{text_of(handover_["pid"])};
    if (predecessor_.descriptor() >= 0)
        predecessor_exit_.start(predecessor_.descriptor(), {.readable = true});
    ticket_keys_.restore(text_of(handover_["ticket_keys"]));
    overrides_.restore(handover_["overrides"]);
    discovery_->remember(discovery::HandoverState::from(handover_["discovery"]));
    discovery_->drain(overrides_.drained());
}

// Until now the predecessor has answered commands and checks, and would have gone on if this process had
// failed.
void Daemon::finish_taking_over() {
    if (handover_.is_upgrade()) {
        std::vector<std::string> files;
        for (const auto& file : items_of(handover_["control_files"])) files.push_back(text_of(file));
        control_socket_.take_over(adopt_descriptor(handover_["control_descriptor"]), std::move(files));
    }
    std::string line{ready_word};
    for (const std::string& entry : discovery_->registrations().entries()) line.append(" ").append(entry);
    to_predecessor_ = handover_.report(line + '\n');
    if (to_predecessor_ && !predecessor_watch_.start(to_predecessor_.get(), {})) become_main_process();
    open_admin_listener();
    for (const HeldSocket& held : handover_.sockets()) {
        if (held.socket.use_count() == 1)
            log::warn("systemd has passed a socket for {}, which no listener has",
                      net::local_address(*held.socket).text());
    }
}

void Daemon::become_main_process() {
    predecessor_watch_.stop();
    to_predecessor_ = {};
    // A rotation's signal may have gone to the predecessor.
    logs_.reopen();
    service_manager::speak_as_main_process(true);
    if (state_ != State::draining)
        service_manager::tell_ready(fmt::format("upgraded: {}", counted(served_->routes->count(), "route")));
}

}  // namespace gatehouse::server
