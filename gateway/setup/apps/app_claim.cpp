#include "setup/apps/app_claim.hpp"

#include "base/text/json.hpp"
#include "config/substitution.hpp"

namespace gatehouse::setup {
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

AppClaim AppClaim::of(const AppMatch& match, const discovery::Plan& plan) {
    AppClaim claim{match};
    for (const auto& [name, service] : plan.services) {
        if (!service.registry.empty()) claim.services.insert(lower_case(service.name_in_registry));
        for (const upstream::ListedServer& server : service.written_servers)
            claim.services.insert(discovery::location_of(server.endpoint));
    }
    return claim;
}

std::optional<AppClaim> AppClaim::guess(const AppMatch& match, const config::Value& file,
                                        bool needs_services) {
    AppClaim claim{match};
    return collect_texts(file, claim.services) || !needs_services ? std::optional{claim} : std::nullopt;
}

std::optional<AppClaim> AppClaim::from(const json::value& stored) {
    std::vector<std::string> hosts;
    for (const json::value& host : items_of(member(stored, "hosts"))) hosts.push_back(text_of(host));
    const auto match = AppMatch::of(std::move(hosts), text_of(member(stored, "prefix")));
    if (!match || !member(stored, "prefix").is_string()) return std::nullopt;
    AppClaim claim{*match};
    for (const json::value& service : items_of(member(stored, "services")))
        claim.services.insert(text_of(service));
    return claim;
}

json::value AppClaim::to_json() const {
    return json::object{{"hosts", json::array(match.hosts.begin(), match.hosts.end())},
                        {"prefix", match.prefix},
                        {"services", json::array(services.begin(), services.end())}};
}

}  // namespace gatehouse::setup
