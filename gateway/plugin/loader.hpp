#pragma once

#include "config/section.hpp"
#include "plugin/files.hpp"
#include "plugin/plugin.hpp"

namespace gatehouse::plugin {

// What the plugins of one file are loaded with.
struct Loading {
    Host& host;
    Files& files;
    std::size_t workers;
    std::string scope;                     // What an app's names start with.
    std::optional<std::size_t> instances;  // In the place of what each says.
};

// Reads all of [plugins.NAME] but `except_paths`, loads the file, and makes the instances or finds them
// living. Null after a mistake.
std::shared_ptr<const Plugin> load_plugin(const std::string& name, config::Section& section,
                                          const Loading& loading,
                                          std::shared_ptr<const Neighbourhood> neighbourhood);

}  // namespace gatehouse::plugin
