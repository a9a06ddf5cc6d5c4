#include <algorithm>
#include <initializer_list>

#include "environment.hpp"
#include "run.hpp"
#include "values.hpp"

namespace lua_plugin {
namespace {

// Of the table on top of the stack. A list of what is allowed stays safe when Lua gains functions.
void keep_only(lua_State* lua, std::initializer_list<std::string_view> names) {
    for (lua_pushnil(lua); lua_next(lua, -2) != 0;) {
        lua_pop(lua, 1);
        if (std::find(names.begin(), names.end(), text_at(lua, -1)) != names.end()) continue;
        lua_pushvalue(lua, -1);
        lua_pushnil(lua);
        lua_rawset(lua, -4);
    }
}

// Instructions are not counted in a finalizer. A __gc that is added to the metatable later has no effect.
int set_metatable_without_finalizer(lua_State* lua) {
    if (lua_istable(lua, 2)) {
        lua_pushliteral(lua, "__gc");
        if (lua_rawget(lua, 2) != LUA_TNIL) return luaL_error(lua, "__gc is not available");
        lua_pop(lua, 1);
    }
    return continue_in_original(lua);
}

// Nor are they counted in a message handler, if the error comes from the code that counts them.
int handle_unless_stopped(lua_State* lua) {
    if (Run::of(lua).is_stopped()) return 1;
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, 1);
    return 1;
}

int stoppable_xpcall(lua_State* lua) {
    luaL_checktype(lua, 2, LUA_TFUNCTION);
    lua_pushvalue(lua, 2);
    lua_pushcclosure(lua, handle_unless_stopped, 1);
    lua_replace(lua, 2);
    return continue_in_original(lua);
}

}  // namespace

void wrap_field(lua_State* lua, const char* name, lua_CFunction replacement) {
    lua_getfield(lua, -1, name);
    lua_pushcclosure(lua, replacement, 1);
    lua_setfield(lua, -2, name);
}

int continue_in_original(lua_State* lua) {
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

void open_sandbox(lua_State* lua) {
    const int top = lua_gettop(lua);
    luaL_requiref(lua, LUA_GNAME, luaopen_base, 1);
    keep_only(lua, {"_G", "_VERSION", "assert", "error", "getmetatable", "ipairs", "next", "pairs", "pcall",
                    "rawequal", "rawget", "rawlen", "rawset", "select", "setmetatable", "tonumber",
                    "tostring", "type", "xpcall"});
    wrap_field(lua, "setmetatable", set_metatable_without_finalizer);
    wrap_field(lua, "xpcall", stoppable_xpcall);
    luaL_requiref(lua, LUA_OSLIBNAME, luaopen_os, 1);
    keep_only(lua, {"clock", "date", "time"});
    luaL_requiref(lua, LUA_MATHLIBNAME, luaopen_math, 1);
    luaL_requiref(lua, LUA_STRLIBNAME, luaopen_string, 1);
    bound_string_functions(lua);
    luaL_requiref(lua, LUA_TABLIBNAME, luaopen_table, 1);
    bound_table_functions(lua);
    luaL_requiref(lua, LUA_UTF8LIBNAME, luaopen_utf8, 1);
    bound_format_functions(lua);
    lua_settop(lua, top);
}

}  // namespace lua_plugin
