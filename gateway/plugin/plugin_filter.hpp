#pragma once

#include "filters/filter.hpp"
#include "plugin/plugin.hpp"

namespace gatehouse::plugin {

class PluginFilter final : public filters::Filter {
public:
    enum class Duty : bool { filter, handler };

    // Reads `except_paths`, `guard` and `reserved_headers`. It is given its plugin before it is used.
    PluginFilter(std::string own_name, config::Section& section, Duty duty);
    void use(std::shared_ptr<const Plugin> plugin);
    // So that requests which a reload leaves behind can still reach them.
    void keep_alive(std::shared_ptr<const upstream::Lanes> services) { services_ = std::move(services); }

    std::unique_ptr<filters::Visit> visit(filters::Passage& passage) const override;
    bool is_guard() const override { return is_guard_.value_or(false); }

private:
    Duty duty_;
    std::optional<bool> is_guard_;
    std::shared_ptr<const upstream::Lanes> services_;
    std::shared_ptr<const Plugin> plugin_;
};

}  // namespace gatehouse::plugin
