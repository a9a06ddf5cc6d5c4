#include "migrate/services.hpp"

#include <fmt/core.h>

#include "http/message/uri.hpp"
#include "migrate/spring/live_text.hpp"
#include "migrate/spring/secrets.hpp"

namespace gatehouse::migrate {
namespace {

bool is_on(Property flag) {
    return flag.boolean().value_or(true);
}

void read_eureka_urls(Property zones, Toml& eureka) {
    std::map<std::string, std::string> variable_by_password;
    for (const Property& zone : zones.children()) {
        for (const std::string& url : zone.words()) {
            // The nodes of a cluster mostly share one password.
            const std::string credentials = url.substr(0, url.rfind('@'));
            const std::size_t count = variable_by_password.size();
            const std::string& variable =
                variable_by_password
                    .try_emplace(
                        url.find('@') == std::string::npos ? "" : credentials,
                        count == 0 ? "EUREKA_PASSWORD" : fmt::format("EUREKA_PASSWORD_{}", count + 1))
                    .first->second;
            const std::string safe = without_url_secrets(url, variable);
            if (const auto parsed = http::Url::parse(plain_text(safe))) {
                eureka.items("urls").add(Toml::live(safe), zone);
            } else {
                zone.left_out(
                    fmt::format("one of its URLs will not do ({}); correct it, or give it with --set",
                                parsed.error().message));
            }
        }
    }
}

}  // namespace

bool is_service_name(std::string_view name) {
    return http::unreserved_characters.has_all(name) && name.find_first_not_of('.') != std::string_view::npos;
}

Services::Services(Property root, Draft& draft)
    : root_{root}, draft_{draft}, instances_{root["spring.cloud.discovery.client.simple.instances"]} {
    const bool discovers = is_on(root["spring.cloud.discovery.enabled"]);
    const Property consul = root["spring.cloud.consul"];
    uses_eureka_ = discovers && root["eureka"] && is_on(root["eureka.client.enabled"]);
    uses_consul_ = discovers && !uses_eureka_ && consul && is_on(consul["enabled"]) &&
                   is_on(consul["discovery.enabled"]);
}

Toml* Services::aim(DraftRoute& route, const std::string& name, Property from) {
    if (!is_service_name(name)) {
        route.lose(from, "its target",
                   name.find("${") == std::string::npos
                       ? "it is not a service's name; correct it"
                       : "its placeholder has no value; give it one with --set");
        return nullptr;
    }
    route.keys.set("service", Toml::text(lower_case(name)), from);
    Toml& service = draft_.root.table("services").table(lower_case(name));
    if (service.find("servers") != nullptr) return &service;
    for (const Property& instance : instances_[name].children()) {
        const std::string address =
            fmt::format("{}://{}:{}", instance["secure"].boolean() == true ? "https" : "http",
                        instance["host"].live(), instance["port"].live());
        const Property uri = instance["uri"];
        for (const Property& part : {instance["host"], instance["port"]}) part.translated();
        list_servers(service, {uri ? uri.live() : address}, uri.or_else(instance["host"]));
    }
    return &service;
}

void Services::list_servers(Toml& service, const std::vector<std::string>& addresses, Property from) {
    for (const std::string& live : addresses) {
        const std::string address = plain_text(live);
        const bool is_url = address.find("://") != std::string::npos;
        const auto url = http::Url::parse(is_url ? address : "http://" + address);
        if (!url) {
            from.changed(fmt::format("a server is left off ({}); add it by hand", url.error().message));
            continue;
        }
        Toml& servers = service.items("servers");
        const bool is_as_written = address == url->endpoint.text();
        const Toml server = is_as_written ? Toml::live(live) : Toml::text(url->endpoint.text());
        if (std::ranges::count(servers.children, server.content, &Toml::content) == 0)
            servers.add(server, from);
        if (url->is_secure()) service.set("tls", Toml::boolean(true));
    }
}

bool Services::has_registry() const {
    const Toml* const services = draft_.root.find("services");
    const auto needs_one = [](const Toml& service) { return service.find("servers") == nullptr; };
    return uses_eureka_ || uses_consul_ ||
           (services != nullptr && std::ranges::any_of(services->children, needs_one));
}

std::vector<std::string> Services::listed() const {
    std::vector<std::string> names;
    for (const Property& service : instances_.children()) names.push_back(service.name());
    return names;
}

Toml* Services::write_registry() {
    const bool has_automatic_routes =
        std::ranges::count(draft_.routes, DraftRoute::Role::automatic, &DraftRoute::role) > 0;
    if (!has_registry() && !has_automatic_routes) return nullptr;
    return uses_consul_ ? &write_consul() : &write_eureka();
}

Toml& Services::write_eureka() {
    Toml& eureka = draft_.root.table("discovery").table("eureka");
    const Property client = uses_eureka_ ? root_["eureka.client"] : Property{};
    read_eureka_urls(client["serviceUrl"], eureka);
    if (eureka.find("urls") == nullptr) {
        const std::string command =
            "gatehouse import FILE... --set eureka.client.service-url.defaultZone=URL";
        eureka.set("urls", Toml::words({"http://localhost:8761/eureka/"}));
        eureka.comment =
            "STAND-IN: the files name no registry that can be used, so this is Spring's default. "
            "Put yours here, or run:\n  " +
            command;
        draft_.decisions.push_back("[discovery.eureka] is a stand-in. Put your registry there, or run: " +
                                   command);
        return eureka;
    }
    const Property interval = client["registryFetchIntervalSeconds"];
    if (const auto refresh = interval.duration(1s)) eureka.set("refresh", Toml::duration(*refresh), interval);
    if (!is_on(client["fetchRegistry"])) client["fetchRegistry"].changed("gatehouse fetches it all the same");

    const Property registers = client["registerWithEureka"];
    if (!is_on(registers)) return eureka;
    const Property instance = root_["eureka.instance"];
    const Property host =
        instance["preferIpAddress"].boolean() == true ? instance["ipAddress"] : instance["hostname"];
    if (instance["preferIpAddress"].boolean() == true && !host)
        instance["preferIpAddress"].changed(
            "gatehouse registers its machine's name; put an address in register.host");
    Toml registration = host ? Toml{} : Toml::boolean(true);
    if (host) registration.set("host", Toml::live(host.live()), host);
    eureka.set("register", registration, registers).comment =
        "as Spring did; leave it out while you try this file";
    return eureka;
}

Toml& Services::write_consul() {
    Toml& table = draft_.root.table("discovery").table("consul");
    const Property consul = root_["spring.cloud.consul"];
    const auto part = [&](std::string_view name, const std::string& usual) {
        consul[name].translated("consul.urls");
        return consul[name] ? consul[name].live() : usual;
    };
    const std::string url =
        fmt::format("{}://{}:{}", part("scheme", "http"), part("host", "localhost"), part("port", "8500"));
    const auto parsed = http::Url::parse(plain_text(url));
    const bool will_do = parsed && parsed->credentials.empty();
    table.set("urls", Toml::words({will_do ? url : "http://localhost:8500"}));
    if (!will_do) {
        const std::string command = "gatehouse import FILE... --set spring.cloud.consul.host=HOST";
        consul["host"].left_out("with the scheme and the port, it makes no URL; give it with --set");
        table.comment =
            "STAND-IN: the files' address for Consul cannot be used. Put yours here, or run:\n  " + command;
        draft_.decisions.push_back("[discovery.consul] is a stand-in. Put your agent there, or run: " +
                                   command);
    }
    if (const Property token = consul["discovery.aclToken"].or_else(consul["token"]))
        table.set("token", Toml::live(placeholder_for(token.live(), "CONSUL_HTTP_TOKEN")), token);
    return table;
}

}  // namespace gatehouse::migrate
