#pragma once

#include "migrate/draft/draft.hpp"

namespace gatehouse::migrate {

// Ribbon and Hystrix as Zuul set them up for one service. Without a name, for any that has no settings of its
// own.
class RibbonClient {
public:
    RibbonClient(Property root, std::string service);

    // NAME.ribbon.KEY, or else ribbon.KEY.
    Property operator[](std::string_view key) const;
    Duration connect_timeout() const;

    // Whether it took its servers from listOfServers.
    bool has_list(bool uses_eureka) const;

    // Its own settings only; those of the nameless client are [defaults.services].
    void write_service(Toml& service) const;
    void write_source(Toml& service, bool uses_eureka) const;
    // The timeouts, retries, breaker and bulkhead.
    void write_route(DraftRoute& route, bool is_retryable) const;

private:
    void write_balancing(Toml& service) const;
    void write_ejection(Toml& service) const;
    Toml bulkhead() const;

    Property root_;
    std::string service_;
    Property own_;
};

}  // namespace gatehouse::migrate
