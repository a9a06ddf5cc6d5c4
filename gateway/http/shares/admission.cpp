#include "http/shares/admission.hpp"

#include "http/client/origin.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::http {

// The end of this turn makes room again, so it is only a burst that is cut.
bool Admission::admits_stream(const net::IpAddress& client) {
    shedder_.publish_memory();
    if (accounts_.buffered() < accounts_.max_buffered()) return true;
    log::warn(R"("max_buffered" is reached; refusing a request of client {}, whose connection has many)",
              net::IpText{client}.view());
    return refuse(Resource::memory);
}

bool Admission::admits_tunnel(const net::IpAddress& client) {
    if (accounts_.add_tunnel() || shedder_.can_make_room_for_tunnel(client)) return true;
    accounts_.remove_tunnel();
    log::warn(
        R"(refusing a WebSocket of client {}, since there are {}; for more, raise "max_connections" and ulimit -n)",
        net::IpText{client}.view(), accounts_.connections_for_streams());
    return refuse(Resource::connections);
}

bool Admission::admits_client_connection(const net::IpAddress& client, std::size_t most) {
    if (accounts_.add_connection(client) <= most) return true;
    log::warn(R"(closing a new connection of client {}, since "max_connections_per_client" is {})",
              net::IpText{client}.view(), most);
    return refuse(Resource::client_connections);
}

// A server that hangs soon has more requests waiting than there are descriptors free.
bool Admission::admits_server_connection(OriginLoad& server, std::string_view host, std::size_t others) {
    const auto has_room = [&] {
        const std::int64_t free = accounts_.free_descriptors();
        return free > accounts_.descriptor_reserve() ||
               free > std::max(descriptors_kept_from(others), server.places_taken());
    };
    if (has_room() || (shedder_.close_idle_server_connections() && has_room())) return true;
    log::warn("short of descriptors (ulimit -n); not connecting to {}", host);
    return refuse(Resource::descriptors);
}

bool Admission::refuse(Resource resource) {
    ++accounts_.shed(resource, Yielder::newcomer);
    return false;
}

}  // namespace gatehouse::http
