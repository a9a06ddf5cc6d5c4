#pragma once

#include "server/apps/territory.hpp"
#include "server/configuration.hpp"

namespace gatehouse::server {

// What an app is loaded from.
struct AppSource {
    std::string name;
    std::string path;
    bool is_deployed = false;

    // For one that is deployed.
    std::string text;
    std::optional<std::size_t> instances;
    std::map<std::string, std::string> kept_files;  // The path of its copy, for each path.
    std::optional<Error> damage;
};

// One version of an app.
struct LoadedApp {
    std::unique_ptr<config::Document> document;
    config::Position position;  // Of its [app].
    Territory territory;
    proxy::Claim claim;
    Site site;

    // What stands for it among the main file's routes.
    std::shared_ptr<const proxy::Route> route_in(const Configuration& main) const;
};

Result<std::string> parse_app_name(std::string_view name);

// Changes nothing that runs. Null after an error. `files` is left with what its plugins have read.
std::shared_ptr<const LoadedApp> load_app(const AppSource& source, const Configuration& main,
                                          LivingState& living, plugin::Files& files,
                                          config::Diagnostics& diagnostics);

}  // namespace gatehouse::server
