#pragma once

#include <span>

#include "plugin/runtime/job.hpp"

namespace gatehouse::plugin {

// From within the job's hook, which it parks until all have ended.
[[nodiscard]] Refused fetch_all(Job& job, std::span<gh_fetch* const> fetches);

}  // namespace gatehouse::plugin
