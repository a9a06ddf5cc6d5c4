// The functions of `string` whose time does not follow from the size of their result.

#include <algorithm>
#include <cstring>
#include <memory>

#include "environment.hpp"
#include "matcher.hpp"
#include "run.hpp"
#include "values.hpp"

namespace lua_plugin {
namespace {

// From 0, and beyond the text if the argument is.
size_t start_at(lua_State* lua, int index, std::string_view text) {
    const lua_Integer place = luaL_optinteger(lua, index, 1);
    const auto size = static_cast<lua_Integer>(text.size());
    return static_cast<size_t>(place > 0 ? place - 1 : place == 0 || place < -size ? 0 : size + place);
}

bool take_anchor(std::string_view& pattern) {
    const bool is_anchored = pattern.starts_with('^');
    pattern.remove_prefix(is_anchored ? 1 : 0);
    return is_anchored;
}

int push_places(lua_State* lua, size_t from, size_t to) {
    lua_pushinteger(lua, static_cast<lua_Integer>(from + 1));
    lua_pushinteger(lua, static_cast<lua_Integer>(to));
    return 2;
}

template <bool gives_places>
int search(lua_State* lua) {
    const std::string_view text = text_at(lua, 1);
    std::string_view pattern = text_at(lua, 2);
    const size_t first = start_at(lua, 3, text);
    if (first > text.size()) return push_text(lua, std::nullopt);
    if (gives_places &&
        (lua_toboolean(lua, 4) != 0 || pattern.find_first_of("^$*+?.([%-") == std::string_view::npos)) {
        const void* found = memmem(text.data() + first, text.size() - first, pattern.data(), pattern.size());
        if (found == nullptr) return push_text(lua, std::nullopt);
        const auto from = static_cast<size_t>(static_cast<const char*>(found) - text.data());
        return push_places(lua, from, from + pattern.size());
    }
    const size_t last = take_anchor(pattern) ? first : text.size();
    Matcher matcher{lua, text, pattern};
    for (size_t start = first; start <= last; ++start) {
        const auto end = matcher.match_at(start);
        if (!end) continue;
        const int places = gives_places ? push_places(lua, start, *end) : 0;
        if (gives_places && matcher.capture_count() == 0) return places;
        return places + matcher.push_captures(text.substr(start, *end - start));
    }
    return push_text(lua, std::nullopt);
}

// Its upvalues are the text, the pattern, where to go on, and where the last match ended.
int next_match(lua_State* lua) {
    const std::string_view text = text_at(lua, lua_upvalueindex(1));
    Matcher matcher{lua, text, text_at(lua, lua_upvalueindex(2))};
    const auto last_end = static_cast<size_t>(lua_tointeger(lua, lua_upvalueindex(4)));
    for (auto start = static_cast<size_t>(lua_tointeger(lua, lua_upvalueindex(3))); start <= text.size();
         ++start) {
        const auto end = matcher.match_at(start);
        if (!end || end == last_end) continue;
        for (const int upvalue : {3, 4}) {
            lua_pushinteger(lua, static_cast<lua_Integer>(*end));
            lua_replace(lua, lua_upvalueindex(upvalue));
        }
        return matcher.push_captures(text.substr(start, *end - start));
    }
    return 0;
}

int all_matches(lua_State* lua) {
    const std::string_view text = text_at(lua, 1);
    text_at(lua, 2);
    const size_t first = start_at(lua, 3, text);
    lua_settop(lua, 2);
    lua_pushinteger(lua, static_cast<lua_Integer>(first));
    lua_pushinteger(lua, -1);
    lua_pushcclosure(lua, next_match, 4);
    return 1;
}

void add_text(luaL_Buffer& out, std::string_view text) {
    luaL_addlstring(&out, text.data(), text.size());
}

void add_filled_in(luaL_Buffer& out, std::string_view rest, const Matcher& matcher, std::string_view whole) {
    for (size_t sign = rest.find('%'); sign != std::string_view::npos; sign = rest.find('%')) {
        add_text(out, rest.substr(0, sign));
        const char name = sign + 1 < rest.size() ? rest[sign + 1] : ' ';
        if (name != '%' && (name < '0' || name > '9'))
            luaL_error(out.L, "invalid use of '%%' in replacement string");
        if (name == '%' || name == '0') {
            add_text(out, name == '%' ? "%" : whole);
        } else {
            matcher.push_capture(static_cast<size_t>(name - '1'), whole);
            luaL_addvalue(&out);
        }
        rest.remove_prefix(sign + 2);
        Run::of(out.L).charge_time();
    }
    add_text(out, rest);
}

// By gsub's third argument.
void add_replacement(luaL_Buffer& out, const Matcher& matcher, std::string_view whole) {
    lua_State* const lua = out.L;
    if (lua_isstring(lua, 3) != 0) return add_filled_in(out, text_at(lua, 3), matcher, whole);
    if (lua_istable(lua, 3)) {
        matcher.push_capture(0, whole);
        lua_gettable(lua, 3);
    } else {
        lua_pushvalue(lua, 3);
        lua_call(lua, matcher.push_captures(whole), 1);
    }
    if (lua_toboolean(lua, -1) == 0) {
        lua_pop(lua, 1);
        return add_text(out, whole);
    }
    if (lua_isstring(lua, -1) == 0)
        luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
    luaL_addvalue(&out);
}

int substitute(lua_State* lua) {
    const std::string_view text = text_at(lua, 1);
    std::string_view pattern = text_at(lua, 2);
    const lua_Integer most = luaL_optinteger(lua, 4, LUA_MAXINTEGER);
    luaL_argexpected(lua, lua_isstring(lua, 3) != 0 || lua_istable(lua, 3) || lua_isfunction(lua, 3), 3,
                     "string/function/table");
    const bool is_anchored = take_anchor(pattern);
    // Not on the stack, since a replacement may call this again, 200 deep.
    const auto matcher = std::make_unique<Matcher>(lua, text, pattern);
    luaL_Buffer out;
    luaL_buffinit(lua, &out);
    lua_Integer count = 0;
    size_t copied = 0;
    for (size_t start = 0; start <= text.size() && count < most;) {
        const auto end = matcher->match_at(start);
        if (end && (count == 0 || *end != copied)) {
            add_text(out, text.substr(copied, start - copied));
            add_replacement(out, *matcher, text.substr(start, *end - start));
            start = copied = *end;
            ++count;
            Run::of(lua).charge_time();
        } else {
            ++start;
        }
        if (is_anchored) break;
    }
    add_text(out, text.substr(copied));
    luaL_pushresult(&out);
    lua_pushinteger(lua, count);
    return 2;
}

int repeat_text(lua_State* lua) {
    const std::string_view text = text_at(lua, 1);
    const lua_Integer count = luaL_checkinteger(lua, 2);
    const std::string_view separator = lua_isnoneornil(lua, 3) ? "" : text_at(lua, 3);
    const size_t period = text.size() + separator.size();
    if (count <= 0 || period == 0) return push_text(lua, "");
    if (period > static_cast<size_t>(LUA_MAXINTEGER / count))
        return luaL_error(lua, "resulting string too large");
    const size_t size = period * static_cast<size_t>(count) - separator.size();
    luaL_Buffer out;
    char* const start = luaL_buffinitsize(lua, &out, size);
    size_t filled = text.copy(start, size);
    filled += separator.copy(start + filled, size - filled);
    for (; filled < size; filled *= 2) std::memcpy(start + filled, start, std::min(filled, size - filled));
    luaL_pushresultsize(&out, size);
    return 1;
}

}  // namespace

void bound_string_functions(lua_State* lua) {
    static constexpr luaL_Reg replacements[] = {{"find", search<true>},  {"match", search<false>},
                                                {"gmatch", all_matches}, {"gsub", substitute},
                                                {"rep", repeat_text},    {nullptr, nullptr}};
    luaL_setfuncs(lua, replacements, 0);
}

}  // namespace lua_plugin
