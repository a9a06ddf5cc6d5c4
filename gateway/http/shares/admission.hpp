#pragma once

#include "http/shares/accounts.hpp"
#include "http/shares/shedder.hpp"

namespace gatehouse::http {

// What one worker lets begin while something is short. Shedding takes a second to tell who has stalled, and
// this keeps room for others meanwhile. `others` are the requests under way on the same client connection.
// Each refusal is counted and logged.
class Admission : Pinned {
public:
    Admission(net::Loop& loop, Accounts& accounts, Shedder& shedder)
        : loop_{loop}, accounts_{accounts}, shedder_{shedder} {}

    // On a connection that has many.
    [[nodiscard]] bool admits_stream(const net::IpAddress& client);
    // Each that is admitted is later removed from the accounts. One too many needs room once it is open.
    [[nodiscard]] bool admits_tunnel(const net::IpAddress& client);
    // One that is refused is counted all the same, until it is removed from the accounts.
    [[nodiscard]] bool admits_client_connection(const net::IpAddress& client, std::size_t most);
    [[nodiscard]] bool admits_server_connection(OriginLoad& server, std::string_view host,
                                                std::size_t others);
    // How many a request must leave free to keep a file open.
    std::int64_t descriptors_kept_from(std::size_t others) const {
        return kept_from(others, accounts_.descriptor_reserve());
    }

    // A server's pool is nearly full, or has refused a request.
    void note_busy_pool() { accounts_.wake_workers(loop_.now()); }
    void note_full_pool() { ++accounts_.shed(Resource::pool, Yielder::newcomer); }

    Accounts& accounts() { return accounts_; }
    Shedder& shedder() { return shedder_; }

private:
    bool refuse(Resource resource);

    net::Loop& loop_;
    Accounts& accounts_;
    Shedder& shedder_;
};

}  // namespace gatehouse::http
