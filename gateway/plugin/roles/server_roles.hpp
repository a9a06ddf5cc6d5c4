#pragma once

// A plugin as what a service's settings can name. It has the hook that each needs.

#include "discovery/source.hpp"
#include "plugin/plugin.hpp"
#include "upstream/extensions.hpp"

namespace gatehouse::plugin {

std::shared_ptr<const upstream::CustomRule> as_rule(std::shared_ptr<const Plugin> plugin);
std::shared_ptr<const upstream::CustomCheck> as_check(std::shared_ptr<const Plugin> plugin);
std::shared_ptr<const upstream::ListFilter> as_list_filter(std::shared_ptr<const Plugin> plugin);
discovery::SourcePlan as_source(std::shared_ptr<const Plugin> plugin, std::string service, Duration refresh);

}  // namespace gatehouse::plugin
