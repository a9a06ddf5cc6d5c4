// Runs a script's on_request and on_response.

#include <gatehouse/plugin.hpp>

#include "environment.hpp"
#include "filled_headers.hpp"
#include "interpreter.hpp"
#include "run.hpp"

namespace lua_plugin {
namespace {

struct Hook {
    const char* name;
    const char* argument_class;
    int reference = LUA_REFNIL;

    bool is_defined() const { return reference != LUA_REFNIL; }
};

struct Hooks {
    Hook request{"on_request", request_class};
    Hook response{"on_response", response_class};
};

struct Script {
    std::string chunk_name;
    std::string source;
    gatehouse::HeaderList values;
    Hooks hooks;
};

Script read_script(gatehouse::Config& config) {
    Script script{"@" + config.text("script"), config.file("script"), {}, {}};
    // Lua allows these two only in files that it opens itself.
    if (script.source.starts_with("\xEF\xBB\xBF")) script.source.erase(0, 3);
    if (script.source.starts_with('#')) script.source.insert(0, "-- ");
    for (const std::string& name : config.keys("values"))
        script.values.emplace_back(name, config.text("values." + name));
    return script;
}

size_t read_memory(gatehouse::Config& config) {
    const size_t memory = config.bytes("memory", 64 << 20);
    if (memory < 256 << 10) config.refuse("memory", "must be at least 256KiB");
    return memory;
}

int64_t read_instructions(gatehouse::Config& config) {
    const int64_t instructions = config.number("instructions", 10'000'000);
    if (instructions < 1000) config.refuse("instructions", "must be at least 1000");
    return instructions;
}

void find_hook(lua_State* lua, Hook& hook) {
    // Raw, because a script may have made it an error to read an unknown global.
    lua_pushglobaltable(lua);
    lua_pushstring(lua, hook.name);
    const int type = lua_rawget(lua, -2);
    if (type != LUA_TNIL && type != LUA_TFUNCTION)
        luaL_error(lua, "%s must be a function, not a %s", hook.name, lua_typename(lua, type));
    hook.reference = luaL_ref(lua, LUA_REGISTRYINDEX);
}

int load_script(lua_State* lua) {
    Script& script = *static_cast<Script*>(lua_touserdata(lua, 1));
    open_sandbox(lua);
    open_messages(lua);
    open_gatehouse(lua, script.values);
    // Text only: Lua does not verify compiled code.
    if (luaL_loadbufferx(lua, script.source.data(), script.source.size(), script.chunk_name.c_str(), "t") !=
        LUA_OK)
        return lua_error(lua);
    lua_call(lua, 0, 0);
    find_hook(lua, script.hooks.request);
    find_hook(lua, script.hooks.response);
    return 0;
}

int call_hook(lua_State* lua) {
    const Hook& hook = *static_cast<Hook*>(lua_touserdata(lua, 1));
    lua_rawgeti(lua, LUA_REGISTRYINDEX, hook.reference);
    push_message(lua, hook.argument_class);
    lua_call(lua, 1, 0);
    return 0;
}

class LuaPlugin {
public:
    explicit LuaPlugin(gatehouse::Config& config)
        : interpreter_{read_memory(config), read_instructions(config)} {
        Script script = read_script(config);
        try {
            interpreter_.run(config, load_script, &script);
        } catch (const gatehouse::Error& error) {
            config.refuse("script", error.what());
        }
        hooks_ = script.hooks;
        if (!hooks_.request.is_defined() && !hooks_.response.is_defined())
            config.refuse("script",
                          config.text("script") + " defines neither on_request nor on_response as a global");
        if (hooks_.request.is_defined()) config.declare_guard();
        // A name that no request can be given is refused here too, and is of no concern.
        for (const std::string& name : filled_headers(script.source, script.values))
            config.native()->host->add(config.native(), GH_RESERVED_HEADER, {}, {name.data(), name.size()});
    }

    void on_request(gatehouse::Request& request) {
        if (!hooks_.response.is_defined()) request.skip_response();
        if (hooks_.request.is_defined()) interpreter_.run(request, call_hook, &hooks_.request);
    }

    void on_response(gatehouse::Response& response) {
        if (hooks_.response.is_defined()) interpreter_.run(response, call_hook, &hooks_.response);
    }

private:
    Interpreter interpreter_;
    Hooks hooks_;
};

}  // namespace
}  // namespace lua_plugin

GATEHOUSE_PLUGIN(lua_plugin::LuaPlugin)
