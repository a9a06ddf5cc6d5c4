#pragma once

#include <map>
#include <memory>

#include "plugin/abi/hook_context.hpp"
#include "plugin/load/instances.hpp"
#include "plugin/runtime/runtime.hpp"
#include "plugin/runtime/stats.hpp"
#include "upstream/server_set.hpp"

namespace gatehouse::plugin {

struct Hook {
    std::string_view name;
    gh_hook gh_plugin::*code;
    bool may_park;
};

namespace hooks {
inline constexpr Hook on_request{"on_request", &gh_plugin::on_request, true};
inline constexpr Hook on_response{"on_response", &gh_plugin::on_response, true};
inline constexpr Hook on_end{"on_end", &gh_plugin::on_end, true};
inline constexpr Hook on_request_chunk{"on_request_chunk", &gh_plugin::on_request_chunk, false};
inline constexpr Hook on_response_chunk{"on_response_chunk", &gh_plugin::on_response_chunk, false};
inline constexpr Hook choose_server{"choose_server", &gh_plugin::choose_server, false};
inline constexpr Hook check_health{"check_health", &gh_plugin::check_health, true};
inline constexpr Hook list_servers{"list_servers", &gh_plugin::list_servers, true};
inline constexpr Hook filter_servers{"filter_servers", &gh_plugin::filter_servers, false};
}  // namespace hooks

using ThreadPools = std::map<std::string, std::shared_ptr<net::ThreadPool>, std::less<>>;

// What the plugins of one file can name.
struct PluginScope {
    ThreadPools thread_pools;
    // Weak, since a service's settings may hold a plugin.
    std::map<std::string, std::weak_ptr<upstream::ServerSet>, std::less<>> services;

    // In any letter case. Null if there is none.
    std::shared_ptr<upstream::ServerSet> find_service(std::string_view name) const;
};

inline constexpr Refusal no_such_service{GH_INVALID,
                                         "there is no such service; declare it as [services.NAME]"};

// Whether a plugin may put this field into a message.
[[nodiscard]] Refused check_header(std::string_view name, std::string_view value);

// One [plugins.NAME] of one configuration. Immutable, and shared by the threads.
struct Plugin {
    Runtime& runtime;
    PluginStats& stats;
    std::string file;
    const gh_plugin& table;
    std::shared_ptr<Instances> instances;
    std::shared_ptr<const PluginScope> scope;
    Duration timeout = 5s;
    bool is_skipped_on_failure = false;
    bool is_called_in_turn = false;

    gh_hook code_of(const Hook& hook) const { return table.*hook.code; }
    bool has(const Hook& hook) const { return code_of(hook) != nullptr; }
    bool parks_in(const Hook& hook) const { return hook.may_park && (table.flags & GH_NEVER_PARKS) == 0; }
};

}  // namespace gatehouse::plugin
