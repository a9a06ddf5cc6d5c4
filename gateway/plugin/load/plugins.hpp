#pragma once

#include "discovery/catalog.hpp"
#include "plugin/load/loader.hpp"
#include "plugin/roles/plugin_filter.hpp"

namespace gatehouse::plugin {

// Reads [thread_pools] and [plugins] of one file, and finds each plugin in the role that it is named for.
class Plugins final : public discovery::Extensions {
public:
    Plugins(config::Section& root, const Loading& loading);

    std::shared_ptr<const filters::Filter> filter(const config::Setting& name);
    std::shared_ptr<const filters::Filter> handler(const config::Setting& name);
    std::shared_ptr<const upstream::CustomRule> rule(const config::Setting& name) override;
    std::shared_ptr<const upstream::CustomCheck> check(const config::Setting& name) override;
    std::shared_ptr<const upstream::ListFilter> list_filter(const config::Setting& name) override;
    discovery::SourcePlan source(const config::Setting& name, std::string service, Duration refresh) override;

    // Those that can be filters.
    std::map<std::string, std::shared_ptr<const filters::Filter>> all_filters() const;
    std::vector<std::string> names() const { return config::names_in(entries_); }

    const std::set<std::string>& used() const { return used_; }

    // Once the whole file has been read.
    void introduce_services(const discovery::Plan& plan);
    std::vector<std::shared_ptr<const Plugin>> all() const;

private:
    struct Entry {
        std::shared_ptr<const Plugin> plugin;  // Null after a mistake.
        std::shared_ptr<PluginFilter> as_filter;
        std::shared_ptr<PluginFilter> as_handler;
    };

    void read_thread_pools(const config::Section& pools, const Loading& loading);
    // Null unless it has one of `needed`.
    const Entry* find(const config::Setting& name, std::initializer_list<Hook> needed);

    std::shared_ptr<PluginScope> scope_ = std::make_shared<PluginScope>();
    std::map<std::string, Entry> entries_;
    std::set<std::string> used_;
};

}  // namespace gatehouse::plugin
