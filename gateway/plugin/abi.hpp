#pragma once

#include <string>

#include "plugin/scene.hpp"

namespace gatehouse::plugin {

// What a gh_call is.
struct Handle : gh_call {
    explicit Handle(Scene& own_scene, Job* own_job = nullptr);

    Scene& scene;
    Job* job;           // Null in create.
    std::string error;  // The plugin's own words, or else why a function last refused.
};

// From now on, what plugins' own threads log is dropped. It comes before the logs are closed.
void stop_logging();

}  // namespace gatehouse::plugin
