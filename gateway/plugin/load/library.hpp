#pragma once

#include <gatehouse/abi.h>

#include <map>
#include <string>

#include "base/result.hpp"

namespace gatehouse::plugin {

// The shared objects that this process has loaded. None is ever unloaded, since it may have left threads or
// handlers behind. For one load at a time.
class Libraries {
public:
    // Each `owner` gets a private copy of each content. The table has every hook that we know of.
    Result<const gh_plugin*> load(const std::string& owner, std::string content);

private:
    std::map<std::string, Result<gh_plugin>> copies_;
};

// Where the plugin of that name that comes with gatehouse is.
Result<std::string> path_of_shipped(const std::string& name);

}  // namespace gatehouse::plugin
