#pragma once

#include <string_view>
#include <vector>

#include "base/failure.hpp"
#include "base/time.hpp"
#include "net/tcp/address.hpp"

namespace gatehouse::http {

struct OriginLoad;

class Sheddable {
public:
    // Ends the request with that cause, and drops whatever its client has not taken.
    virtual void shed(Failure why) = 0;

protected:
    ~Sheddable() = default;
};

// What one request holds and waits for, as its codec and its stages describe it. A connection that has only
// the end of a response or the start of a head has one too. It is good to the end of the turn.
struct Holding {
    enum class Wait : std::uint8_t {
        nothing,        // Or the gateway itself.
        client_reads,   // The response is paused.
        client_sends,   // The request is not whole.
        server_head,    // The server has not answered.
        server_body,    // It has declared more than it has sent.
        next_in_stream  // Both sides may rightly be quiet.
    };

    Sheddable* request = nullptr;
    net::IpAddress client;
    const void* connection = nullptr;  // Of HTTP/2, which it shares. Only ever compared.
    std::size_t bytes = 0;             // An estimate.
    Wait wait = Wait::nothing;
    TimePoint since;                     // Its last progress.
    bool has_client_connection = false;  // To itself, as in HTTP/1. So is the next.
    bool has_server_connection = false;
    bool has_file = false;
    bool has_lasted = false;  // It came over a second ago, and is being answered.
    bool is_tunnel = false;
    bool is_in_head = false;

    // If it is at a server.
    OriginLoad* server = nullptr;
    std::string_view server_name;
    std::int64_t pool_size = 0;
    TimePoint at_server_since;

    bool waits_for_client() const { return wait == Wait::client_reads || wait == Wait::client_sends; }
    bool waits_for_server() const { return wait == Wait::server_head || wait == Wait::server_body; }
};

using Holdings = std::vector<Holding>;

}  // namespace gatehouse::http
