#pragma once

#include <atomic>

#include "config/units.hpp"
#include "net/tls/tls_client.hpp"
#include "redis/url.hpp"

namespace gatehouse::redis {

// One use of one Redis, shared by the clients of all threads. It starts nothing, and outlives reloads.
class Server : Pinned {
public:
    struct Settings {
        Url url;
        std::shared_ptr<const net::TlsClient> tls;
        // Sent on each new connection. The server is up once it answers this without an error.
        std::vector<std::string> probe{"PING"};
        // For commands that cannot be at fault, so that an error such as OOM or READONLY is an outage.
        bool fails_on_error_reply = false;
        std::size_t max_reply_size = 1_MiB;
        // How the log lines of an outage and of its end finish: what they mean to the user.
        std::string when_down;
        std::string when_up;
    };

    explicit Server(Settings own_settings) : settings{std::move(own_settings)} {}

    // For every client.
    bool is_up() const { return clients_down_ == 0; }

    // A client calls these in turn. One speaks for all in the log.
    void note_down(std::string_view why);
    void note_up();

    const Settings settings;

private:
    std::atomic<int> clients_down_{0};
};

}  // namespace gatehouse::redis
