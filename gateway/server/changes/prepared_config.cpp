#include "server/changes/prepared_config.hpp"

#include <fmt/core.h>

#include "setup/apps/app_reload.hpp"
#include "setup/apps/app_store.hpp"

namespace gatehouse::server {
namespace {

void reject_what_needs_a_restart(const setup::Configuration& wanted, const RunningConfig& running,
                                 config::Diagnostics& diagnostics) {
    setup::reject_what_needs_a_restart(wanted, running.gateway.control_socket,
                                       running.apps.deployed().empty() ? "" : running.gateway.state_dir,
                                       diagnostics);
    if (wanted.gateway.workers != running.gateway.workers) {
        diagnostics.error(wanted.gateway.workers_position,
                          fmt::format(R"(changing "workers" from {} to {} needs a restart or an upgrade)",
                                      running.gateway.workers, wanted.gateway.workers));
    }
}

}  // namespace

std::optional<PreparedConfig> prepare_config(const std::string& path, const RunningConfig* running,
                                             const Handover& handover, setup::LivingState& living,
                                             config::Diagnostics& diagnostics) {
    auto configuration = setup::load_configuration(path, living, diagnostics);
    if (!configuration) return std::nullopt;
    if (running != nullptr) reject_what_needs_a_restart(*configuration, *running, diagnostics);

    setup::AppReload apps =
        running != nullptr
            ? setup::reload_apps(*configuration, running->apps, running->apps.deployed(), living)
            : setup::reload_apps(*configuration, {},
                                 setup::read_stored_apps(configuration->gateway.state_dir), living);
    if (!apps.assembly) {
        diagnostics.add_all(apps.diagnostics);
        return std::nullopt;
    }

    auto files = std::make_unique<PendingFiles>();
    Listeners listeners =
        open_listeners(*configuration, running != nullptr ? running->listeners : std::vector<Listener>{},
                       handover, *files, diagnostics);
    files->note_if_missing(configuration->snapshot.log.output);
    files->note_if_missing(configuration->snapshot.log.access);
    auto log_outputs = Logs::open(configuration->snapshot.log);
    if (!log_outputs) configuration->document->root().section("log").error(log_outputs.error().message);

    if (diagnostics.has_errors()) return std::nullopt;
    return PreparedConfig{std::move(files),        std::move(*configuration), std::move(listeners),
                          std::move(*log_outputs), std::move(*apps.assembly), std::move(apps.diagnostics)};
}

}  // namespace gatehouse::server
