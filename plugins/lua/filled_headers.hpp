#pragma once

#include <set>
#include <string>
#include <string_view>

#include <gatehouse/hooks.hpp>

namespace lua_plugin {

// The headers that a script gives to requests and does not take from them, as far as its text spells their
// names out: as a string, as one of `values`, or through a variable that is given either. HTTP's own headers
// are left out, since they say nothing of who is calling.
std::set<std::string> filled_headers(std::string_view source, const gatehouse::HeaderList& values);

}  // namespace lua_plugin
