#pragma once

#include <atomic>
#include <map>
#include <string>

#include "base/memory/sharded.hpp"
#include "telemetry/trace.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the C interface names it.
struct gh_counter {
    gatehouse::Sharded<std::atomic<std::uint64_t>> shards;

    std::uint64_t sum() {
        std::uint64_t total = 0;
        shards.for_each([&](const auto& shard) { total += shard; });
        return total;
    }
};

namespace gatehouse::plugin {

// What is counted for the plugins that have had one name. It is never freed, so any thread may point at it.
struct PluginStats {
    // For one load at a time.
    static PluginStats& of(const std::string& name);

    std::string name;
    std::atomic<std::uint64_t> stalls{0};
    std::map<std::string, gh_counter, std::less<>> counters;  // The map itself is the control thread's.
};

// Whose lines a thread is logging. All zeros is nobody's.
struct LogContext {
    static LogContext& of_this_thread();

    const PluginStats* plugin = nullptr;
    telemetry::Trace trace;
};

}  // namespace gatehouse::plugin
