#pragma once

// NTLM and Negotiate log a connection in, not a request: whoever uses that connection next is served as the
// same user. So it belongs to the client connection that logged in, and never enters the shared pool.

#include <memory>
#include <vector>

#include "base/memory/linked_list.hpp"
#include "base/memory/pinned.hpp"
#include "base/random.hpp"
#include "http/client/origin.hpp"

namespace gatehouse::http {

class BackendConnection;
struct AvailableConnections;

// Whether it has credentials of such a scheme.
bool logs_connection_in(const RequestHead& head);
// Whether it is a challenge in the middle of such a handshake. One that only offers the scheme is not.
bool continues_connection_login(const ResponseHead& head);

// One client connection's private connections to one server. They keep it alive.
struct Login : Pinned {
    // Only a client that speaks HTTP/2 can come to have more than one.
    static constexpr std::size_t max_idle_connections = 4;

    bool is_at(const Origin& origin) const { return server == origin.load; }
    // Closes the idle connections beyond the `kept` that were used last.
    void trim(std::size_t kept);

    // Null once it has ended, or if there is no client. Its connections then close after their streams.
    std::shared_ptr<const OriginLoad> server;
    LinkedList<BackendConnection, AvailableConnections> available;  // The most recently used first.
};

// The logins of one client connection, which end with it.
class Logins : Pinned {
public:
    static constexpr std::size_t max_servers = 8;

    ~Logins();

    // The most recently used first.
    const std::vector<std::shared_ptr<Login>>& all() const { return logins_; }
    // Null if there is none. Counts as a use.
    std::shared_ptr<Login> find(const Origin& origin);
    // Beyond `max_servers`, it ends the login that was used least recently.
    std::shared_ptr<Login> find_or_begin(const Origin& origin);
    // For random choices that must come out the same for all of the client connection's requests.
    std::uint64_t seed() const { return seed_; }

private:
    void end_last();

    std::vector<std::shared_ptr<Login>> logins_;
    std::uint64_t seed_ = random_number();
};

}  // namespace gatehouse::http
