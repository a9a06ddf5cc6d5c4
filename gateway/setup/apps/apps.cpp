#include "setup/apps/apps.hpp"

#include <fmt/core.h>

namespace gatehouse::setup {
namespace {

constexpr std::size_t max_apps = 1000;

}  // namespace

std::shared_ptr<const LoadedApp> Apps::serving(const std::string& name) const {
    const auto app = all_.find(name);
    return app == all_.end() ? nullptr : app->second.serving;
}

std::vector<AppSource> Apps::deployed() const {
    std::vector<AppSource> sources;
    for (const auto& [name, app] : all_) {
        if (app.source.is_deployed) sources.push_back(app.source);
    }
    return sources;
}

void Apps::put(App app) {
    const std::string name = app.source.name;
    all_.insert_or_assign(name, std::move(app));
}

std::optional<std::string> Apps::obstacle_to(const std::string& name, const LoadedApp& app,
                                             const Configuration& main) const {
    if (all_.size() >= max_apps && !all_.contains(name))
        return fmt::format("has no room, since there are {} apps", max_apps);
    for (const auto& [other_name, other] : all_) {
        // Refused apps may overlap, and then whichever is mended first gets the requests.
        const bool is_in_the_way = other.serving || !all_.contains(name);
        if (other_name != name && is_in_the_way && other.claim.match.overlaps(app.match))
            return fmt::format(R"(overlaps the claim of the app "{}"; give each its own "hosts" or "prefix")",
                               other_name);
    }
    for (const auto& [service, plan] : app.route_config.plan.services) {
        if (!plan.registry.empty() && !main.route_config.plan.registries.contains(plan.registry))
            return "needs the registry " + plan.registry;
        if (main.route_config.plan.services.contains(fmt::format("{}/{}", name, service)))
            return fmt::format(R"(cannot have the service "{}/{}", which is the main file's)", name, service);
    }
    return std::nullopt;
}

}  // namespace gatehouse::setup
