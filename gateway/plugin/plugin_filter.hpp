#pragma once

#include "filters/filter.hpp"
#include "plugin/plugin.hpp"

namespace gatehouse::plugin {

class PluginFilter final : public filters::Filter {
public:
    enum class Duty : bool { filter, handler };

    // Reads `except_paths`. It is given its plugin before it is used.
    PluginFilter(std::string own_name, config::Section& section, Duty duty)
        : Filter{std::move(own_name), section}, duty_{duty} {}
    void use(std::shared_ptr<const Plugin> plugin) { plugin_ = std::move(plugin); }

    // So that requests which a reload leaves behind can still reach them.
    void keep_alive(std::shared_ptr<const upstream::Lanes> services) { services_ = std::move(services); }

    std::unique_ptr<filters::Visit> visit(filters::Passage& passage) const override;

private:
    Duty duty_;
    std::shared_ptr<const upstream::Lanes> services_;
    std::shared_ptr<const Plugin> plugin_;
};

}  // namespace gatehouse::plugin
