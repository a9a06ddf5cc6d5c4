#include "upstream/service.hpp"

#include <unordered_map>

namespace gatehouse::upstream {

void Service::configure(ServiceSettings settings, ServerSets server_sets) {
    settings_ = std::move(settings);
    server_sets_ = std::move(server_sets);
    for (std::shared_ptr<const Server>& server : servers_) {
        server = make_server(server->instance, settings_.transport, server);
        if (!settings_.health) server->state->is_healthy = true;
    }
    publish();
}

bool Service::update(std::vector<ListedServer> instances) {
    const Servers previous = std::exchange(servers_, {});
    std::unordered_map<std::string_view, std::shared_ptr<const Server>> by_name;
    for (const auto& server : previous) by_name[server->name] = server;

    for (ListedServer& instance : instances) {
        const auto found = by_name.find(instance.endpoint.text());
        const bool is_new = found == by_name.end();
        ServerState& state = *servers_
                                  .emplace_back(make_server(std::move(instance), settings_.transport,
                                                            is_new ? nullptr : found->second))
                                  ->state;
        if (is_new && settings_.health) state.is_healthy = false;
        if (is_new && !previous.empty()) state.warming_since = tools_.loop.now();
    }
    if (servers_ == previous) return false;
    publish();
    return true;
}

void Service::drain(std::set<std::string> addresses) {
    if (addresses == drained_) return;
    drained_ = std::move(addresses);
    publish();
}

std::optional<Problem> Service::last_problem_of(const Server& server) const {
    const auto check = checks_.find(server.name);
    std::optional<Problem> last = check == checks_.end() ? std::nullopt : check->second.last_problem();
    const TimePoint failed_at = server.state->last_failure_at;
    if (failed_at > (last ? last->when : TimePoint::min()))
        last = {std::string{traits_of(server.state->last_failure).cause}, failed_at};
    return last;
}

void Service::publish() {
    Servers usable = servers_;
    std::erase_if(usable, [&](const auto& server) { return is_drained(*server); });
    decltype(checks_) wanted;
    for (const std::shared_ptr<ServerSet>& server_set : server_sets_) {
        const Servers& in_use = server_set->publish(usable, settings_, workers_);
        if (!settings_.health) continue;
        for (const auto& server : in_use) {
            wanted.insert(checks_.extract(server->name));
            wanted.try_emplace(server->name, tools_, name_).first->second.watch(server, *settings_.health);
        }
    }
    checks_ = std::move(wanted);
}

bool Service::knows_its_health() const {
    return std::ranges::all_of(checks_, [](const auto& check) { return check.second.has_result(); });
}

}  // namespace gatehouse::upstream
