#include "plugin/runtime/stats.hpp"

namespace gatehouse::plugin {

PluginStats& PluginStats::of(const std::string& name) {
    static auto& all_stats = *new std::map<std::string, PluginStats>;
    const auto [entry, is_new] = all_stats.try_emplace(name);
    if (is_new) entry->second.name = name;
    return entry->second;
}

LogContext& LogContext::of_this_thread() {
    thread_local LogContext context;
    return context;
}

}  // namespace gatehouse::plugin
