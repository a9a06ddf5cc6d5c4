#include "review/inspection.hpp"

#include "setup/apps/app_reload.hpp"

namespace gatehouse::review {

Inspection::Inspection(const std::string& path, Purpose purpose,
                       const setup::ListenerIdAllocator& listener_ids) {
    living.listener_ids = listener_ids;
    const auto observer_for = [this, purpose](const std::string& app) {
        return purpose == Purpose::study ? &effective_settings[app] : nullptr;
    };
    main = setup::load_configuration(std::make_unique<config::Document>(path, diagnostics, observer_for("")),
                                     living, diagnostics, {purpose == Purpose::check, observer_for});
    if (!main) return;
    setup::AppReload reload = setup::reload_apps(*main, {}, {}, living);
    diagnostics.add_all(reload.diagnostics);
    if (!reload.assembly) {
        main.reset();
        return;
    }
    apps = std::move(reload.assembly->apps);
    plan = std::move(reload.assembly->plan);
    dry_run_context.emplace(*main, *reload.assembly->snapshot, plan);
}

Inspection::Table Inspection::table_of(std::string_view kind, const std::string& name) {
    const std::string app = name.substr(0, name.find('/'));
    const bool is_in_app = app != name && apps.all().contains(app) &&
                           effective_settings[""].find(config::dotted(kind, name)) == nullptr;
    if (is_in_app) return {&effective_settings[app], config::dotted(kind, name.substr(app.size() + 1)), app};
    return {&effective_settings[""], config::dotted(kind, name), ""};
}

void Inspection::declare_service(const std::string& name) {
    const Table table = table_of("services", name);
    if (table.effective->find(table.name) == nullptr)
        effective_settings[table.app].copy_table("defaults.services", table.name);
}

}  // namespace gatehouse::review
