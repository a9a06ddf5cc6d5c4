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

    // So that requests which a reload leaves behind can still reach them.
    void keep_alive(std::shared_ptr<const upstream::Lanes> services) { services_ = std::move(services); }

    std::unique_ptr<filters::Visit> visit(filters::Passage& passage) const override;

private:
    Role role_;
    std::shared_ptr<const upstream::Lanes> services_;
    std::shared_ptr<const Plugin> plugin_;
};

}  // namespace gatehouse::plugin
