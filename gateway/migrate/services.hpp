#pragma once

#include "migrate/draft/draft.hpp"

namespace gatehouse::migrate {

// The services that routes name, and where their servers come from: Eureka, Consul, or the lists of Spring's
// simple discovery client.
class Services {
public:
    Services(Property root, Draft& draft);

    // Points the route at the service, and returns its table. Null if the name will not do.
    Toml* aim(DraftRoute& route, const std::string& name, Property from);
    // Sets `servers` from "host:port" or URLs, as live text.
    static void list_servers(Toml& service, const std::vector<std::string>& addresses, Property from);

    bool uses_eureka() const { return uses_eureka_; }
    bool uses_consul() const { return uses_consul_; }
    // The files name one, or a service needs one.
    bool has_registry() const;
    // Those that Spring's discovery lists besides a registry's.
    std::vector<std::string> listed() const;
    // Writes [discovery], as a stand-in if the files lack it. Returns its table, if there is one.
    Toml* write_registry();

private:
    Toml& write_eureka();
    Toml& write_consul();

    Property root_;
    Draft& draft_;
    Property instances_;
    bool uses_eureka_ = false;
    bool uses_consul_ = false;
};

// Whether gatehouse would give a service of that name an automatic route.
bool is_service_name(std::string_view name);

}  // namespace gatehouse::migrate
