#pragma once

#include <string>

#include "plugin/abi/hook_context.hpp"

namespace gatehouse::plugin {

// What a gh_call is.
struct Handle : gh_call {
    explicit Handle(HookContext& own_context, Job* own_job = nullptr);

    HookContext& context;
    Job* job;           // Null in create.
    std::string error;  // The plugin's own words, or else why a function last refused.
};

// From now on, what plugins' own threads log is dropped. It comes before the logs are closed.
void stop_logging();

}  // namespace gatehouse::plugin
