#include "server/apps/apps.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <list>

namespace gatehouse::server {
namespace {

constexpr std::size_t most_apps = 1000;

// Editors and configuration managers leave hidden files beside the real ones.
std::vector<AppSource> sources_in(const std::string& folder) {
    std::vector<AppSource> sources;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator{folder, ignored}) {
        const std::string name = entry.path().stem();
        if (lower_case(entry.path().extension().string()) == ".toml" && !name.starts_with('.'))
            sources.push_back({name, entry.path()});
    }
    std::ranges::sort(sources, {}, &AppSource::path);
    return sources;
}

struct Candidate {
    AppSource source;
    config::Diagnostics diagnostics;
    std::shared_ptr<const LoadedApp> fresh;
    std::shared_ptr<const LoadedApp> earlier;

    bool keeps_its_claim() const { return earlier && (!fresh || fresh->territory == earlier->territory); }
};

}  // namespace

Apps Apps::reloaded(const std::vector<AppSource>& deployed, const Configuration& main, LivingState& living,
                    const Report& report) const {
    std::vector<AppSource> sources = deployed;
    std::ranges::move(sources_in(main.gateway.apps), std::back_inserter(sources));

    std::list<Candidate> candidates;
    for (const AppSource& source : sources) {
        if (std::ranges::any_of(candidates,
                                [&](const Candidate& each) { return each.source.name == source.name; })) {
            config::Diagnostics diagnostics;
            const config::SourceFile file{source.path};
            diagnostics.error({&file}, fmt::format(R"(another app is called "{}" already)", source.name));
            report(diagnostics);
            continue;
        }
        Candidate& candidate = candidates.emplace_back(Candidate{source});
        plugin::Files files;
        candidate.fresh = load_app(source, main, living, files, candidate.diagnostics);
        if (const auto running = all_.find(source.name); running != all_.end())
            candidate.earlier = running->second.serving;
    }
    // What an app holds is not given to a newcomer.
    candidates.sort([](const Candidate& a, const Candidate& b) {
        return std::pair{a.keeps_its_claim(), a.earlier != nullptr} >
               std::pair{b.keeps_its_claim(), b.earlier != nullptr};
    });

    Apps apps;
    for (Candidate& each : candidates) {
        if (!each.fresh || !apps.admit(each.source, each.fresh, main, each.diagnostics)) {
            const bool goes_on = each.earlier && !apps.obstacle_to(each.source.name, *each.earlier, main);
            apps.all_[each.source.name] = {each.source, goes_on ? each.earlier : nullptr, true};
        }
        report(each.diagnostics);
    }
    return apps;
}

std::vector<AppSource> Apps::deployed() const {
    std::vector<AppSource> sources;
    for (const auto& [name, app] : all_) {
        if (app.source.is_deployed) sources.push_back(app.source);
    }
    return sources;
}

bool Apps::admit(const AppSource& source, std::shared_ptr<const LoadedApp> app, const Configuration& main,
                 config::Diagnostics& diagnostics) {
    if (const auto obstacle = obstacle_to(source.name, *app, main)) {
        diagnostics.error(app->position, "[app] " + *obstacle);
        return false;
    }
    all_[source.name] = {source, std::move(app)};
    return true;
}

std::optional<std::string> Apps::obstacle_to(const std::string& name, const LoadedApp& app,
                                             const Configuration& main) const {
    if (all_.size() >= most_apps && !all_.contains(name))
        return fmt::format("has no room, since there are {} apps", most_apps);
    for (const auto& [other_name, other] : all_) {
        if (other_name != name && other.serving && other.serving->territory.overlaps(app.territory))
            return fmt::format(R"(overlaps the claim of the app "{}"; give each its own "hosts" or "prefix")",
                               other_name);
    }
    for (const auto& [service, plan] : app.site.plan.services) {
        if (!plan.registry.empty() && !main.site.plan.registries.contains(plan.registry))
            return "needs the registry " + plan.registry;
        if (main.site.plan.services.contains(fmt::format("{}/{}", name, service)))
            return fmt::format(R"(cannot have the service "{}/{}", which is the main file's)", name, service);
    }
    return std::nullopt;
}

std::shared_ptr<const proxy::Snapshot> Apps::snapshot_with(const Configuration& main) const {
    auto snapshot = std::make_shared<proxy::Snapshot>(main.snapshot);
    snapshot->routes = main.site.routes;
    if (all_.empty()) return snapshot;

    auto routes = std::make_shared<proxy::Routes>(
        proxy::Routes{.all = main.site.routes->all, .automatic = main.site.routes->automatic});
    for (const auto& [name, app] : all_) {
        if (!app.serving) continue;
        routes->all.push_back(app.serving->route_in(main));
    }
    routes->build_table();
    snapshot->routes = std::move(routes);
    return snapshot;
}

discovery::Plan Apps::plan_with(const Configuration& main) const {
    discovery::Plan plan = main.site.plan;
    for (const auto& [name, app] : all_) {
        if (!app.serving) continue;
        for (const auto& [service, its_plan] : app.serving->site.plan.services)
            plan.services[fmt::format("{}/{}", name, service)] = its_plan;
    }
    plan.keep_routed_services_from_automatic_routes();
    return plan;
}

}  // namespace gatehouse::server
