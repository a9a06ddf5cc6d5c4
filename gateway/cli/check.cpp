#include <fmt/core.h>

#include "base/json_writer.hpp"
#include "cli/commands.hpp"
#include "server/configuration.hpp"

namespace gatehouse::cli {
namespace {

// Service and registry. Nobody is asked whether the registry knows them.
using RegistryServices = std::vector<std::pair<std::string, std::string>>;

RegistryServices left_to_registries(const discovery::Plan& plan) {
    RegistryServices services;
    for (const auto& [name, service] : plan.services) {
        if (!service.registry.empty()) services.emplace_back(name, service.registry);
    }
    return services;
}

void print_json(bool ok, const config::Diagnostics& diagnostics, const RegistryServices& services) {
    TextBuffer text;
    JsonWriter json{text};
    json.open('{').key("ok").raw(ok ? "true" : "false").key("diagnostics").open('[');
    for (const config::Diagnostic& each : diagnostics.in_file_order()) {
        json.open('{').key("file").string(each.file).key("line").number(each.line).key("column").number(
            each.column);
        json.key("severity").string(each.severity_name()).key("message").string(each.message).close('}');
    }
    json.close(']').key("registry_services").open('[');
    for (const auto& [name, registry] : services)
        json.open('{').key("name").string(name).key("registry").string(registry).close('}');
    json.close(']').close('}');
    fmt::print("{}\n", text.view());
}

void print_summary(const std::string& path, const server::Configuration& configuration,
                   const RegistryServices& services) {
    for (const auto& [name, registry] : services)
        fmt::print("service {} is left to the registry {}\n", name, registry);
    fmt::print("{} is ok: {}, {}, {}\n", path, counted(configuration.listeners.size(), "listener"),
               counted(configuration.snapshot->routes->all.size(), "route"),
               counted(configuration.discovery.services.size(), "service"));
}

}  // namespace

ExitStatus check(const Options& options) {
    server::LivingState living;
    config::Diagnostics diagnostics;
    const auto configuration = server::load_configuration(options.config, living, diagnostics);
    const bool ok = configuration && !(options.strict && !diagnostics.in_file_order().empty());
    const RegistryServices services =
        configuration ? left_to_registries(configuration->discovery) : RegistryServices{};

    if (options.json) {
        print_json(ok, diagnostics, services);
    } else {
        fmt::print(stderr, "{}", diagnostics.full_text());
        if (configuration && ok) print_summary(options.config, *configuration, services);
    }
    return ok ? done : failed;
}

}  // namespace gatehouse::cli
