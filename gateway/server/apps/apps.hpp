#pragma once

#include <functional>

#include "server/apps/app.hpp"

namespace gatehouse::server {

struct App {
    AppSource source;
    std::shared_ptr<const LoadedApp> serving;  // Null if no version can.
    bool is_refused = false;                   // Its newest version.
};

// The apps of a gateway, whose claims never overlap. A value, so a change can be made aside.
class Apps {
public:
    using Report = std::function<void(const config::Diagnostics& of_one_app)>;

    const std::map<std::string, App>& all() const { return all_; }

    // Loads those in the folder and `deployed` afresh. One that is refused keeps the version that it had
    // here.
    Apps reloaded(const std::vector<AppSource>& deployed, const Configuration& main, LivingState& living,
                  const Report& report) const;
    std::vector<AppSource> deployed() const;

    // Puts it in the place of its earlier version. False, and nothing changes, if there is no room for it.
    bool admit(const AppSource& source, std::shared_ptr<const LoadedApp> app, const Configuration& main,
               config::Diagnostics& diagnostics);
    void remove(const std::string& name) { all_.erase(name); }

    // The main file and the apps as one.
    std::shared_ptr<const proxy::Snapshot> snapshot_with(const Configuration& main) const;
    discovery::Plan plan_with(const Configuration& main) const;

private:
    std::optional<std::string> obstacle_to(const std::string& name, const LoadedApp& app,
                                           const Configuration& main) const;

    std::map<std::string, App> all_;
};

}  // namespace gatehouse::server
