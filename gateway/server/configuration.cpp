#include "server/configuration.hpp"

#include "proxy/routes_parser.hpp"

namespace gatehouse::server {

std::optional<Configuration> load_configuration(const std::string& path, LivingState& living,
                                                config::Diagnostics& diagnostics) {
    Configuration configuration{std::make_unique<config::Document>(path, diagnostics)};
    if (!configuration.document->is_readable()) return std::nullopt;
    config::Section root = configuration.document->root();

    auto snapshot = std::make_shared<proxy::Snapshot>();
    configuration.gateway = parse_gateway(root.section("gateway"), *snapshot);
    snapshot->limits = http::parse_limits(root.section("limits"));
    snapshot->log = telemetry::parse_log(root.section("log"));
    snapshot->tracing = proxy::parse_tracing(root.section("tracing"));

    configuration.listeners = parse_listeners(root.section("listeners"), living.listener_ids);
    routing::ListenerIds listener_ids;
    discovery::Identity identity{snapshot->name, configuration.gateway.zone};
    for (const ListenerSettings& listener : configuration.listeners) {
        listener_ids[listener.name] = listener.id;
        identity.is_secure_by_listener[listener.name] = listener.is_secure();
        if (listener.redirects_to_port) snapshot->https_ports[listener.id] = *listener.redirects_to_port;
    }

    config::Section defaults = root.section("defaults");
    discovery::Catalog catalog{root, defaults.section("services"), identity, living.lanes};
    snapshot->routes = std::make_shared<proxy::Routes>(
        proxy::parse_routes(root, defaults.section("routes"),
                            {listener_ids, catalog, living.guards, configuration.gateway.workers}));
    defaults.reject_unknown_keys();
    root.reject_unknown_keys();
    if (diagnostics.has_errors()) return std::nullopt;

    if (configuration.listeners.empty()) root.warning("has no [listeners.NAME], so it cannot be run");
    configuration.discovery = catalog.take_plan();
    configuration.snapshot = std::move(snapshot);
    return configuration;
}

}  // namespace gatehouse::server
