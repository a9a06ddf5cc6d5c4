#pragma once

// GATEHOUSE_PLUGIN(Class) makes a plugin of a class that has any of these public members:
//
//   explicit Class(gatehouse::Config&);
//   static constexpr bool never_parks = true;
//   struct State {...};                          One for each request: see state_of().
//   void on_request(gatehouse::Request&);
//   void on_response(gatehouse::Response&);
//   void on_request_chunk(gatehouse::Chunk&);
//   void on_response_chunk(gatehouse::Chunk&);
//   void on_end(gatehouse::Ending&);
//   void choose_server(gatehouse::Servers&);     Chooses one.
//   void filter_servers(gatehouse::Servers&);    Chooses those that are to be used.
//   void check_health(gatehouse::Servers&);      Throws if the one server is not healthy.
//   void list_servers(gatehouse::ServerList&);

#include <type_traits>

#include "gatehouse/hooks.hpp"

#pragma GCC visibility push(hidden)

namespace gatehouse {

// Made when it is first asked for, and destroyed after on_end.
template <typename Plugin>
typename Plugin::State& state_of(Exchange& exchange) {
    void*& state = exchange.native()->state;
    if (state == nullptr) state = new typename Plugin::State{};
    return *static_cast<typename Plugin::State*>(state);
}

namespace detail {

template <typename Work>
gh_status guarded(gh_call* call, Work work) noexcept {
    const auto fail = [call](gh_status status, std::string_view why) {
        call->host->set(call, GH_ERROR, {}, text(why));
        return status;
    };
    try {
        return work();
    } catch (const Error& error) {
        return fail(error.status(), error.what());
    } catch (const std::exception& error) {
        return fail(GH_FAILED, error.what());
    } catch (...) {
        return fail(GH_FAILED, "it threw something that is not a std::exception");
    }
}

template <typename Plugin, typename Argument, typename Member>
gh_status call_member(void* instance, gh_call* call, Member member) noexcept {
    Argument argument{call};
    const gh_status status = guarded(call, [&]() -> gh_status {
        static_assert(std::is_void_v<decltype((static_cast<Plugin*>(instance)->*member)(argument))>,
                      "hooks return nothing");
        (static_cast<Plugin*>(instance)->*member)(argument);
        return GH_OK;
    });
    // A refusal stands, whatever has gone wrong since.
    if constexpr (std::is_same_v<Argument, Request> || std::is_same_v<Argument, Response>) {
        if (argument.verdict() != GH_OK) return argument.verdict();
    }
    return status;
}

// In a class that derives from this too, a name is ambiguous if the plugin has it in any form.
struct HookNames {
    int on_request, on_response, on_end, on_request_chunk, on_response_chunk, choose_server, check_health,
        list_servers, filter_servers;
};
template <typename Plugin>
struct WithHookNames : std::conditional_t<std::is_final_v<Plugin>, std::true_type, Plugin>, HookNames {};

// The first of each pair is chosen if the plugin has a member of that name, so one that is private or has
// wrong arguments is a compiler's error, and not silently left out.
#define GATEHOUSE_DETECT_HOOK(name, Argument)                                          \
    template <typename Plugin, auto member = &Plugin::name>                            \
    constexpr gh_hook name(int /*preferred*/) {                                        \
        return [](void* instance, gh_call* call) {                                     \
            return call_member<Plugin, Argument>(instance, call, member);              \
        };                                                                             \
    }                                                                                  \
    template <typename Plugin>                                                         \
    auto lacks_##name(int)->decltype(&WithHookNames<Plugin>::name, std::true_type{});  \
    template <typename Plugin>                                                         \
    std::false_type lacks_##name(...);                                                 \
    template <typename Plugin>                                                         \
    constexpr gh_hook name(...) {                                                      \
        static_assert(decltype(lacks_##name<Plugin>(0))::value,                        \
                      #name " must be public, and neither overloaded nor a template"); \
        return nullptr;                                                                \
    }
GATEHOUSE_DETECT_HOOK(on_request, Request)
GATEHOUSE_DETECT_HOOK(on_response, Response)
GATEHOUSE_DETECT_HOOK(on_end, Ending)
GATEHOUSE_DETECT_HOOK(on_request_chunk, Chunk)
GATEHOUSE_DETECT_HOOK(on_response_chunk, Chunk)
GATEHOUSE_DETECT_HOOK(choose_server, Servers)
GATEHOUSE_DETECT_HOOK(check_health, Servers)
GATEHOUSE_DETECT_HOOK(list_servers, ServerList)
GATEHOUSE_DETECT_HOOK(filter_servers, Servers)
#undef GATEHOUSE_DETECT_HOOK

template <typename Plugin, typename State = typename Plugin::State>
constexpr gh_hook ending(int /*preferred*/) {
    return [](void* instance, gh_call* call) -> gh_status {
        const auto call_if_there = [&](gh_hook hook) {
            return hook == nullptr ? GH_OK : hook(instance, call);
        };
        const gh_status status = call_if_there(on_end<Plugin>(0));
        delete static_cast<State*>(call->state);
        return status;
    };
}
template <typename Plugin>
constexpr gh_hook ending(...) {
    return on_end<Plugin>(0);
}

template <typename Plugin, bool never_parks = Plugin::never_parks>
constexpr uint32_t flags(int /*preferred*/) {
    return never_parks ? GH_NEVER_PARKS : 0;
}
template <typename Plugin>
constexpr uint32_t flags(...) {
    return 0;
}

template <typename Plugin>
gh_status create(void** instance, gh_call* call) {
    host = call->host;
    return guarded(call, [&]() -> gh_status {
        if constexpr (std::is_constructible_v<Plugin, Config&> && !std::is_aggregate_v<Plugin>) {
            Config config{call};
            *instance = new Plugin(config);
        } else {
            *instance = new Plugin();
        }
        return GH_OK;
    });
}

template <typename Plugin>
constexpr gh_plugin table() {
    return {sizeof(gh_plugin),
            GH_ABI_VERSION,
            flags<Plugin>(0),
            create<Plugin>,
            [](void* instance) { delete static_cast<Plugin*>(instance); },
            on_request<Plugin>(0),
            on_response<Plugin>(0),
            ending<Plugin>(0),
            on_request_chunk<Plugin>(0),
            on_response_chunk<Plugin>(0),
            choose_server<Plugin>(0),
            check_health<Plugin>(0),
            list_servers<Plugin>(0),
            filter_servers<Plugin>(0)};
}

}  // namespace detail
}  // namespace gatehouse

#pragma GCC visibility pop

#define GATEHOUSE_PLUGIN(Plugin) \
    extern "C" const gh_plugin gatehouse_plugin = ::gatehouse::detail::table<Plugin>();
