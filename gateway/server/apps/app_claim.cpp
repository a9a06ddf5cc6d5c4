#include "server/apps/app_claim.hpp"

#include "base/json.hpp"
#include "config/substitution.hpp"

namespace gatehouse::server {
namespace {

// False if a value that names a service lacks its variable.
bool collect_texts(const config::Value& value, std::set<std::string>& texts) {
    bool is_complete = true;
    for (const config::Value& child : value.children) {
        if (value.key == "services") texts.insert(lower_case(child.key));
        is_complete = collect_texts(child, texts) && is_complete;
    }
    if (value.kind != config::Value::Kind::string) return is_complete;

    const auto text = config::substitute(value.text, value.position.file->path);
    if (!text) return !lists("service,name,url", value.key);
    const auto url = http::Url::parse(*text);
    const auto server = url ? url->endpoint : net::HostPort::parse(*text);
    texts.insert(server ? discovery::location_of(*server) : lower_case(*text));
    return true;
}

}  // namespace

AppClaim AppClaim::of(const Territory& territory, const discovery::Plan& plan) {
    AppClaim claim{territory};
    for (const auto& [name, service] : plan.services) {
        if (!service.registry.empty()) claim.services.insert(lower_case(service.name_in_registry));
        for (const upstream::Instance& server : service.written_servers)
            claim.services.insert(discovery::location_of(server.endpoint));
    }
    return claim;
}

std::optional<AppClaim> AppClaim::guess(const Territory& territory, const config::Value& file,
                                        bool needs_services) {
    AppClaim claim{territory};
    return collect_texts(file, claim.services) || !needs_services ? std::optional{claim} : std::nullopt;
}

std::optional<AppClaim> AppClaim::from(const json::value& stored) {
    std::vector<std::string> hosts;
    for (const json::value& host : items_of(member(stored, "hosts"))) hosts.push_back(text_of(host));
    const auto territory = Territory::of(std::move(hosts), text_of(member(stored, "prefix")));
    if (!territory || !member(stored, "prefix").is_string()) return std::nullopt;
    AppClaim claim{*territory};
    for (const json::value& service : items_of(member(stored, "services")))
        claim.services.insert(text_of(service));
    return claim;
}

json::value AppClaim::to_json() const {
    return json::object{{"hosts", json::array(territory.hosts.begin(), territory.hosts.end())},
                        {"prefix", territory.prefix},
                        {"services", json::array(services.begin(), services.end())}};
}

}  // namespace gatehouse::server
