#include "migrate/security/security.hpp"

#include <fmt/format.h>

#include "base/text/text.hpp"
#include "migrate/security/token_filter.hpp"
#include "migrate/services.hpp"

namespace gatehouse::migrate {
namespace {

// A setting, or a group of them, which shows that callers were checked.
using Signs = std::vector<Property>;

constexpr const char* why_blocked =
    "it shows that callers were checked, so every route is blocked; see TO DO";

bool is_in_use(Property group) {
    return group && parse_spring_boolean(group["enabled"].text()) != false;
}

// A registration is for logging users in, unless the gateway only gets tokens of its own with it.
void add_logins(Property root, Signs& signs) {
    for (const Property& client : root["spring.security.oauth2.client.registration"].children()) {
        if (relaxed_name(client["authorizationGrantType"].text()) != "clientcredentials")
            signs.push_back(client);
    }
    for (const char* const key :
         {"spring.security.saml2", "security.oauth2.sso", "security.oauth2.client.userAuthorizationUri"}) {
        if (root[key]) signs.push_back(root[key]);
    }
}

// What no `jwt` filter can stand in for.
Signs signs_of_more_than_tokens(Property root) {
    Signs signs;
    add_logins(root, signs);
    for (const char* const key :
         {"keycloak", "okta", "auth0", "shiro", "saToken", "pac4j", "cas", "azure.activedirectory",
          "spring.cloud.azure.activeDirectory", "com.c4Soft.springaddons"}) {
        if (is_in_use(root[key]) && !root[key].children().empty() && !root[key]["ribbon"])
            signs.push_back(root[key]);
    }
    // With "want", Java code judged the certificate. With "need" the listener did, which is translated there.
    const Property client_auth = root["server.ssl.clientAuth"];
    if (is_in_use(root["server.ssl"]) && !client_auth.text().empty() &&
        !lists("none,need", client_auth.text()))
        signs.push_back(client_auth);
    return signs;
}

// Besides Spring's own, an application has groups such as "jwt" or "shop.security" for its filters in Java.
Signs signs_of_security(Property root, const Draft& draft) {
    constexpr std::string_view not_about_callers =
        "logging,management,server,eureka,zuul,hystrix,ribbon,feign,resilience4j,springdoc,swagger,info";
    Signs signs;
    const auto consider = [&](const Property& group) {
        const bool is_sign = lists("security,secure,oauth,oauth2,oidc,sso,jwt", relaxed_name(group.name())) &&
                             !group.children().empty() && !group["ribbon"];
        if (is_sign) signs.push_back(group);
        return is_sign;
    };
    for (const Property& group : root.children()) {
        if (!consider(group) && !lists(not_about_callers, group.name()))
            std::ranges::for_each(group.children(), consider);
    }
    for (const Property& each : {root["proxy.auth"], draft.token_relay}) {
        if (each) signs.push_back(each);
    }
    return signs;
}

bool only_refuses(const DraftRoute& route) {
    const Toml* const answer = route.keys.find("respond");
    const Toml* const status = answer == nullptr ? nullptr : answer->find("status");
    return status != nullptr && status->content.starts_with('4');
}

void decide(Draft& draft, const std::string& decision) {
    draft.root.comment += "\nTO DECIDE: " + decision;
    draft.decisions.push_back(decision);
}

void block_all(const Signs& signs, std::string_view other_way, Draft& draft) {
    std::vector<std::string> keys;
    for (const Property& sign : signs) {
        sign.left_out(why_blocked);
        keys.push_back(sign.key());
    }
    for (DraftRoute& route : draft.routes) {
        // A fallback is reached only through another route.
        if (route.role != DraftRoute::Role::fallback && !only_refuses(route))
            route.lose({}, "the check of its callers", "");
    }
    decide(draft,
           fmt::format(
               "This gateway checked its callers ({}) in a way that import cannot write, so every route is "
               "blocked. {}To guard the routes yourself, write a filter such as jwt, or forward_auth with a "
               "login proxy, name it in the filters of [defaults.routes], and unblock each route.",
               fmt::join(keys, ", "), other_way));
}

// Makes `route` what the automatic route of a service would be.
void write_out(const DraftRoute& automatic, const std::string& service, DraftRoute& route) {
    const Toml* const prefix = automatic.keys.find("prefix");
    route.set_paths({fmt::format("{}/{}/**", prefix == nullptr ? "" : prefix->content, service)}, {});
    route.keys.set("service", Toml::text(service));
    route.keys.set("strip_prefix", Toml::boolean(true));
    for (const Toml& entry : automatic.keys.children) {
        if (!is_match_key(entry.key)) route.keys.set(entry.key, entry);
    }
    route.losses = automatic.losses;
}

// JHipster lets only the listed paths of these services through.
void block_restricted_services(Property root, Draft& draft) {
    for (const Property& service : root["jhipster.gateway.authorizedMicroservicesEndpoints"].children()) {
        if (service.words().empty()) continue;
        const std::string name = lower_case(service.name());
        const auto is_for_it = [&](const DraftRoute& route) {
            const Toml* const target = route.keys.find("service");
            return lower_case(route.name) == name ||
                   (target != nullptr && lower_case(target->content) == name);
        };
        service.left_out("the service has no automatic route now; give it a route with just these paths");
        const auto automatic =
            std::ranges::find(draft.routes, DraftRoute::Role::automatic, &DraftRoute::role);
        if (automatic != draft.routes.end()) {
            automatic->keys.items("exclude").add(Toml::text(name));
            // So that the report counts it among what is blocked.
            if (is_service_name(name) && std::ranges::none_of(draft.routes, is_for_it)) {
                write_out(*automatic, name, draft.add_route(name, service));
                draft.routes.splice(automatic, draft.routes, std::prev(draft.routes.end()));
            }
        }
        for (DraftRoute& route : draft.routes) {
            if (is_for_it(route))
                route.lose(service, "JHipster's list of its authorized endpoints",
                           "narrow the route's path to these");
        }
    }
}

// What shows that callers were checked may be in settings that import has not seen.
void mention_fetched_settings(Property root, Draft& draft) {
    const Property imports = root["spring.config.import"];
    const Property server = root["spring.cloud.config"];
    if (imports.text().empty() && imports.children().empty() && !is_in_use(server)) return;
    decide(draft,
           fmt::format("These files show no check of callers, so import adds none. But the gateway fetched "
                       "more settings ({}): save those as a file, and import it together with these.",
                       (is_in_use(server) ? server : imports).key()));
}

}  // namespace

void translate_security(Property root, Draft& draft) {
    block_restricted_services(root, draft);
    if (const Signs signs = signs_of_more_than_tokens(root); !signs.empty()) {
        for (const Property& sign : signs_of_security(root, draft)) sign.left_out(why_blocked);
        return block_all(signs, "", draft);
    }
    const Signs signs = signs_of_security(root, draft);
    if (signs.empty()) return mention_fetched_settings(root, draft);
    const auto filter = token_filter(root, draft);
    if (!filter) {
        return block_all(
            signs,
            "If clients send a JWT, import again with --set "
            "spring.security.oauth2.resourceserver.jwt.jwk-set-uri=URL, where URL is the jwks_uri in "
            "the issuer's /.well-known/openid-configuration. ",
            draft);
    }
    const std::string name = draft.share("filters", "login", *filter);
    for (DraftRoute& route : draft.routes) route.use_filter(name);
    decide(draft,
           fmt::format("Every route now needs a token, and any valid token will do. The gateway's Java code "
                       "says which paths were open and which needed a role: put those in except_paths of "
                       "[filters.{}], and these behind a jwt filter with require.",
                       name));
}

}  // namespace gatehouse::migrate
