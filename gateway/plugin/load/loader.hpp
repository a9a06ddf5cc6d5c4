#pragma once

#include "config/section.hpp"
#include "plugin/load/file_reader.hpp"
#include "plugin/plugin.hpp"

namespace gatehouse::plugin {

// What the plugins of one file are loaded with.
struct Loading {
    Runtime& runtime;
    FileReader& files;
    std::size_t workers;
    std::string name_prefix;               // What an app's names start with.
    std::optional<std::size_t> instances;  // In the place of what each says.
};

// Reads all of [plugins.NAME] but `except_paths`, loads the file, and makes the instances or finds them
// living. Null after a mistake.
std::shared_ptr<const Plugin> load_plugin(const std::string& name, config::Section& section,
                                          const Loading& loading, std::shared_ptr<const PluginScope> scope);

}  // namespace gatehouse::plugin
