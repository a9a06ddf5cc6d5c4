#pragma once

#include "filters/filter.hpp"
#include "plugin/plugin.hpp"

namespace gatehouse::plugin {

class PluginFilter final : public filters::Filter {
public:
    enum class Role : bool { filter, handler };

    // Reads `except_paths`. It is given its plugin before it is used.
    PluginFilter(config::Section& section, Role role) : Filter{section}, role_{role} {}
    void use(std::shared_ptr<const Plugin> plugin) { plugin_ = std::move(plugin); }

    std::unique_ptr<filters::Visit> visit(filters::Passage& passage) const override;

private:
    Role role_;
    std::shared_ptr<const Plugin> plugin_;
};

}  // namespace gatehouse::plugin
