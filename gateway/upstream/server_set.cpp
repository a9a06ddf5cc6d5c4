#include "upstream/server_set.hpp"

#include <fmt/core.h>

#include "base/stable_hash.hpp"

#include "telemetry/log.hpp"

namespace gatehouse::upstream {
namespace {

std::string written(const Metadata& metadata) {
    std::string text;
    for (const auto& [key, value] : metadata)
        text += fmt::format(R"({} {} = "{}")", text.empty() ? ":" : ",", key, value);
    return text;
}

}  // namespace

bool Selector::takes(const ListedServer& instance) const {
    return instance.has_all(wanted) &&
           std::ranges::none_of(unwanted, [&](const Metadata& each) { return instance.has_all(each); });
}

std::string Selector::text() const {
    std::string text;
    const auto add = [&](char sign, const Metadata& metadata) {
        text += sign;
        for (const auto& [key, value] : metadata)
            text += fmt::format("{}:{}{}:{}", key.size(), key, value.size(), value);
    };
    add('+', wanted);
    for (const Metadata& each : unwanted) add('-', each);
    return text;
}

const Servers& ServerSet::publish(const Servers& of_service, const ServiceSettings& settings,
                                  net::Broadcast& workers) {
    static const std::uint64_t seed_of_this_process = random_number();
    const auto& filter = settings.subset.filter;
    Servers servers = filter && !of_service.empty() ? filter->choose_from(of_service, service_) : of_service;
    std::erase_if(servers, [&](const auto& server) {
        return !selector_.takes(server->instance) || !server->instance.has_all(settings.subset.metadata);
    });
    servers = subset_of(std::move(servers), settings.subset.size, seed_of_this_process);
    const bool is_left_empty = servers.empty() && !of_service.empty();
    if (is_left_empty && !was_left_empty_) {
        log::warn("service {} has {}, but none fits its subset or an arm's metadata{}", service_,
                  counted(of_service.size(), "server"), written(selector_.wanted));
    }
    was_left_empty_ = is_left_empty;
    if (list_ && list_->settings() == settings && list_->servers() == servers) return list_->servers();

    if (!list_) balancers_.resize(workers.size());
    list_ = std::make_shared<const ServerList>(std::move(servers), settings, service_);
    workers.send([self = shared_from_this(), list = list_](std::size_t worker) {
        self->balancers_[worker] = std::make_shared<Balancer>(list, worker);
    });
    return list_->servers();
}

std::shared_ptr<ServerSet> find_server_set(Living<ServerSet>& server_sets, const std::string& service,
                                           const Selector& selector) {
    return server_sets.find_or_make(selector.text() + '/' + service, service, selector);
}

Servers subset_of(Servers servers, std::size_t size, std::uint64_t seed) {
    if (servers.size() <= size) return servers;
    const auto rank_of = [seed](const std::shared_ptr<const Server>& server) {
        return std::tuple{server->instance.is_in_doubt, server->instance.priority,
                          stable_mix(stable_hash(server->name), seed)};
    };
    Servers ranked = servers;
    const auto last = ranked.begin() + static_cast<std::ptrdiff_t>(size - 1);
    std::ranges::nth_element(ranked, last, {}, rank_of);
    std::erase_if(servers,
                  [&, worst = rank_of(*last)](const auto& server) { return rank_of(server) > worst; });
    return servers;
}

}  // namespace gatehouse::upstream
