// The functions of `table` that loop for as long as their arguments say, or a table's __len.

#include "environment.hpp"
#include "run.hpp"
#include "values.hpp"

namespace lua_plugin {
namespace {

constexpr lua_Integer elements_between_charges = 1024;

lua_Integer length_of_first(lua_State* lua) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    return luaL_len(lua, 1);
}

void charge_now_and_then(lua_State* lua, lua_Integer element) {
    if (element % elements_between_charges == 0) Run::of(lua).charge_time();
}

// From the first argument to the table at `target`.
void copy_elements(lua_State* lua, lua_Integer from, lua_Integer count, int target, lua_Integer to) {
    if (count <= 0) return;
    // No element takes less than a thirtieth of the slowest instruction.
    Run::of(lua).require_instructions(static_cast<lua_Unsigned>(count) / 30);
    const bool would_overwrite =
        to > from && to <= from + (count - 1) && lua_compare(lua, 1, target, LUA_OPEQ) != 0;
    for (lua_Integer done = 0; done < count; charge_now_and_then(lua, ++done)) {
        const lua_Integer offset = would_overwrite ? count - 1 - done : done;
        lua_geti(lua, 1, from + offset);
        lua_seti(lua, target, to + offset);
    }
}

int move_elements(lua_State* lua) {
    const lua_Integer first = luaL_checkinteger(lua, 2);
    const lua_Integer last = luaL_checkinteger(lua, 3);
    const lua_Integer to = luaL_checkinteger(lua, 4);
    const int target = lua_isnoneornil(lua, 5) ? 1 : 5;
    luaL_checktype(lua, 1, LUA_TTABLE);
    luaL_checktype(lua, target, LUA_TTABLE);
    if (last >= first) {
        luaL_argcheck(lua, first > 0 || last < LUA_MAXINTEGER + first, 3, "too many elements to move");
        luaL_argcheck(lua, to <= LUA_MAXINTEGER - (last - first), 4, "destination wrap around");
        copy_elements(lua, first, last - first + 1, target, to);
    }
    lua_pushvalue(lua, target);
    return 1;
}

int insert_element(lua_State* lua) {
    const lua_Integer length = length_of_first(lua);
    luaL_argcheck(lua, length < LUA_MAXINTEGER, 1, "too long");
    if (lua_gettop(lua) != 2 && lua_gettop(lua) != 3)
        return luaL_error(lua, "wrong number of arguments to 'insert'");
    lua_Integer place = length + 1;
    if (lua_gettop(lua) == 3) {
        place = luaL_checkinteger(lua, 2);
        luaL_argcheck(lua, place >= 1 && place <= length + 1, 2, "position out of bounds");
        if (place <= length) copy_elements(lua, place, length - place + 1, 1, place + 1);
    }
    lua_seti(lua, 1, place);
    return 0;
}

int remove_element(lua_State* lua) {
    const lua_Integer length = length_of_first(lua);
    const lua_Integer place = luaL_optinteger(lua, 2, length);
    luaL_argcheck(lua, place == length || (place >= 1 && place - 1 <= length), 2, "position out of bounds");
    lua_geti(lua, 1, place);
    if (place < length) copy_elements(lua, place + 1, length - place, 1, place);
    lua_pushnil(lua);
    lua_seti(lua, 1, std::max(place, length));
    return 1;
}

int concatenate(lua_State* lua) {
    const lua_Integer length = length_of_first(lua);
    const std::string_view separator = lua_isnoneornil(lua, 2) ? "" : text_at(lua, 2);
    const lua_Integer first = luaL_optinteger(lua, 3, 1);
    const lua_Integer last = luaL_optinteger(lua, 4, length);
    luaL_Buffer out;
    luaL_buffinit(lua, &out);
    for (lua_Integer place = first; place <= last; charge_now_and_then(lua, ++place)) {
        lua_geti(lua, 1, place);
        if (lua_isstring(lua, -1) == 0)
            luaL_error(lua, "invalid value (%s) at index %I in table for 'concat'", luaL_typename(lua, -1),
                       place);
        luaL_addvalue(&out);
        if (place == last) break;
        luaL_addlstring(&out, separator.data(), separator.size());
    }
    luaL_pushresult(&out);
    return 1;
}

// Its upvalue is the script's own comparison, or nil.
int compare_and_charge(lua_State* lua) {
    Run::of(lua).charge_time();
    if (lua_isnil(lua, lua_upvalueindex(1))) {
        lua_pushboolean(lua, lua_compare(lua, 1, 2, LUA_OPLT));
        return 1;
    }
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, 2, 1);
    return 1;
}

// Its upvalue is Lua's own. A comparison that is written in Lua is charged like all code.
int sort_elements(lua_State* lua) {
    lua_settop(lua, 2);
    if (lua_isnil(lua, 2) || lua_iscfunction(lua, 2) != 0) lua_pushcclosure(lua, compare_and_charge, 1);
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

}  // namespace

void bound_table_functions(lua_State* lua) {
    static constexpr luaL_Reg replacements[] = {{"move", move_elements},
                                                {"insert", insert_element},
                                                {"remove", remove_element},
                                                {"concat", concatenate},
                                                {nullptr, nullptr}};
    luaL_setfuncs(lua, replacements, 0);
    lua_getfield(lua, -1, "sort");
    lua_pushcclosure(lua, sort_elements, 1);
    lua_setfield(lua, -2, "sort");
}

}  // namespace lua_plugin
