#include "redis/server.hpp"

#include "telemetry/log.hpp"

namespace gatehouse::redis {

void Server::note_down(std::string_view why) {
    if (clients_down_++ == 0)
        log::warn("Redis at {} is not usable: {}; {}", settings.url.endpoint.text(), why, settings.when_down);
}

void Server::note_up() {
    if (--clients_down_ == 0)
        log::info("Redis at {} answers again; {}", settings.url.endpoint.text(), settings.when_up);
}

}  // namespace gatehouse::redis
