#include "plugin/load/plugins.hpp"

#include <fmt/core.h>

#include "plugin/roles/server_roles.hpp"

namespace gatehouse::plugin {

Plugins::Plugins(config::Section& root, const Loading& loading) {
    read_thread_pools(root.section({"thread_pools", "Threads for plugins' blocking work, by name"}), loading);
    for (const config::Setting& setting : root.section({"plugins", "The plugins, by name"}).entries()) {
        config::Section section = setting.section();
        Entry& entry = entries_[setting.key()];
        entry.as_filter = std::make_shared<PluginFilter>(loading.name_prefix + setting.key(), section,
                                                         PluginFilter::Kind::filter);
        entry.as_handler = std::make_shared<PluginFilter>(loading.name_prefix + setting.key(), section,
                                                          PluginFilter::Kind::handler);
        entry.plugin = load_plugin(setting.key(), section, loading, scope_);
        entry.as_filter->use(entry.plugin);
        entry.as_handler->use(entry.plugin);
    }
}

// A pool whose settings have changed is a new one, and the old one finishes its work beside it.
void Plugins::read_thread_pools(const config::Section& pools, const Loading& loading) {
    std::map<std::string, net::ThreadPoolSettings> all{{"default", {}}};
    for (const config::Setting& entry : pools.entries())
        all[entry.key()] = net::parse_thread_pool(entry.section());
    for (const auto& [name, settings] : all) {
        const std::string identity = fmt::format("{} {} {} {}{}", settings.threads, settings.queue,
                                                 settings.idle_timeout.count(), loading.name_prefix, name);
        scope_->thread_pools[name] =
            loading.runtime.thread_pools.find_or_make(identity, loading.name_prefix + name, settings);
    }
}

const Plugins::Entry* Plugins::find(const config::Setting& name, std::initializer_list<Hook> needed) {
    const Entry* const entry = name.look_up(entries_, "plugin");
    if (entry == nullptr || !entry->plugin) return nullptr;
    used_.insert(name.text().value_or(""));
    if (std::ranges::any_of(needed, [&](const Hook& hook) { return entry->plugin->has(hook); })) return entry;
    name.error(fmt::format("the plugin {} has no {} hook", name.quoted(), needed.begin()->name));
    return nullptr;
}

std::shared_ptr<const filters::Filter> Plugins::filter(const config::Setting& name) {
    const Entry* const entry = find(name, {hooks::on_request, hooks::on_response, hooks::on_end});
    return entry == nullptr ? nullptr : entry->as_filter;
}

std::shared_ptr<const filters::Filter> Plugins::handler(const config::Setting& name) {
    const Entry* const entry = find(name, {hooks::on_request});
    return entry == nullptr ? nullptr : entry->as_handler;
}

std::shared_ptr<const upstream::CustomRule> Plugins::rule(const config::Setting& name) {
    const Entry* const entry = find(name, {hooks::choose_server});
    return entry == nullptr ? nullptr : as_rule(entry->plugin);
}

std::shared_ptr<const upstream::CustomCheck> Plugins::check(const config::Setting& name) {
    const Entry* const entry = find(name, {hooks::check_health});
    return entry == nullptr ? nullptr : as_check(entry->plugin);
}

std::shared_ptr<const upstream::ListFilter> Plugins::list_filter(const config::Setting& name) {
    const Entry* const entry = find(name, {hooks::filter_servers});
    return entry == nullptr ? nullptr : as_list_filter(entry->plugin);
}

discovery::SourcePlan Plugins::source(const config::Setting& name, std::string service, Duration refresh) {
    const Entry* const entry = find(name, {hooks::list_servers});
    return entry == nullptr ? nullptr : as_source(entry->plugin, std::move(service), refresh);
}

void Plugins::introduce_services(const discovery::Plan& plan) {
    if (entries_.empty()) return;
    const auto server_sets = std::make_shared<upstream::ServerSets>();
    for (const auto& [name, service] : plan.services)
        scope_->services[name] = server_sets->emplace_back(service.server_sets.front());
    for (const auto& [name, entry] : entries_) {
        entry.as_filter->keep_alive(server_sets);
        entry.as_handler->keep_alive(server_sets);
    }
}

std::map<std::string, std::shared_ptr<const filters::Filter>> Plugins::all_filters() const {
    std::map<std::string, std::shared_ptr<const filters::Filter>> all;
    for (const auto& [name, entry] : entries_) {
        const Plugin* const plugin = entry.plugin.get();
        if (plugin != nullptr &&
            (plugin->has(hooks::on_request) || plugin->has(hooks::on_response) || plugin->has(hooks::on_end)))
            all[name] = entry.as_filter;
    }
    return all;
}

std::vector<std::shared_ptr<const Plugin>> Plugins::all() const {
    std::vector<std::shared_ptr<const Plugin>> plugins;
    plugins.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) plugins.push_back(entry.plugin);
    return plugins;
}

}  // namespace gatehouse::plugin
