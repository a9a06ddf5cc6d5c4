#include "http/client/origin.hpp"

namespace gatehouse::http {

Transport parse_transport(config::Section& service) {
    Transport transport;
    service.read_choice("protocol", transport.protocol,
                        {{"http1", Version::http1_1}, {"http2", Version::http2}});
    if (const auto tls = service.find_unless_false("tls")) transport.tls = net::parse_tls_client(*tls);
    return transport;
}

PoolSettings parse_pool_settings(config::Section& service) {
    PoolSettings settings;
    service.read_timeout("connect_timeout", settings.connect_timeout);
    config::Section pool = service.section("pool");
    pool.read("max_connections", settings.max_connections, {1, 1'000'000});
    pool.read_timeout("idle_timeout", settings.idle_timeout);
    pool.reject_unknown_keys();
    return settings;
}

}  // namespace gatehouse::http
