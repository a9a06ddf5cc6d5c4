#include "http/client/origin.hpp"

namespace gatehouse::http {

Transport parse_transport(config::Section& service) {
    Transport transport;
    service.read_choice({"protocol", "The version of HTTP that the servers speak"}, transport.protocol,
                        {{"http1", Version::http1_1}, {"http2", Version::http2}});
    if (const auto tls =
            service.find_unless_false({"tls", "Connects with TLS: true, or a table of settings"}))
        transport.tls = net::parse_tls_client(*tls);
    return transport;
}

PoolSettings parse_pool_settings(config::Section& service) {
    PoolSettings settings;
    service.read_timeout({"connect_timeout", "How long connecting may take, with its handshake"},
                         settings.connect_timeout);
    config::Section pool = service.section({"pool", "The connections to each server"});
    pool.read({"max_connections", "The most connections to one server that await a response"},
              settings.max_connections, {1, 1'000'000});
    pool.read_timeout({"idle_timeout", "An unused connection is closed after this long"},
                      settings.idle_timeout);
    return settings;
}

}  // namespace gatehouse::http
