#pragma once

// Not <lua.hpp>, which asks for C names. Whether Lua's C++ build has those differs between distributions, and
// these headers always match it.

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
