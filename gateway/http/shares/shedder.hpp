#pragma once

#include "http/shares/accounts.hpp"
#include "http/shares/victims.hpp"
#include "net/loop/loop.hpp"

namespace gatehouse::http {

class Pools;
class Server;
struct Peer;

// Has one worker's requests give way while an account is short. It costs them nothing until then: it lists
// what they hold only in a shortage, ten times a second, or at once when memory is beyond its limit. It
// leaves a holder alone while another worker has one that is twice as heavy.
class Shedder : Pinned {
public:
    // All outlive it. It takes the loop's check after each turn.
    Shedder(net::Loop& loop, Accounts& accounts, std::size_t worker, Server& server, Pools& pools);

    void publish_memory();

    // For a newcomer that finds no room. Each returns whether it has made any.
    bool make_room_in_pool(const OriginLoad& server, std::int64_t pool_size, const Peer& newcomer);
    bool make_room_for_connections(std::int64_t count);
    bool close_idle_server_connections();
    // In two steps, so that a request that never becomes a tunnel costs nobody theirs.
    bool can_make_room_for_tunnel(const net::IpAddress& client);
    void make_room_for_tunnel();

    enum class Spare : std::uint8_t { long_idle, idle, slow };
    // Clients' connections that carry no request.
    bool close_client_connections(Spare kind, std::int64_t count);

private:
    void after_turn();
    void on_woken();
    void sweep();
    void on_period_end();
    // Each returns whether to look again.
    bool relieve_memory();
    bool relieve_descriptors();
    bool relieve_pools();

    // False if it was done too recently, since it takes time for each request.
    bool list_holdings_if_due();
    void list_holdings();
    std::int64_t shed_stalled_or_streams(Resource resource, std::int64_t amount, std::int64_t limit,
                                         const Measure& held);
    std::int64_t shed_stalled(Resource resource, std::int64_t amount, const Measure& held);
    std::int64_t shed_in_turn(Resource resource, std::int64_t amount, Victims victims,
                              double least_weight = 0);
    std::int64_t shed(Resource resource, std::int64_t amount, Victims& victims, double least_weight = 0);
    Victims quiet_tunnels() const;
    std::optional<net::IpAddress> client_with_most_tunnels(const Victims& quiet) const;
    // `held` outlives the result.
    Measure if_stalled(const Measure& held) const;
    double weight_about_to_stall(const Holdings& holdings, const Measure& held);
    bool has_stalled(const Holding& holding) const { return loop_.now() - holding.since >= stall_time; }
    std::atomic<double>& own_heaviest(Resource resource) {
        return own_.heaviest.at(static_cast<std::size_t>(resource));
    }
    std::int64_t own_part_of(std::int64_t amount) const {
        return (amount + accounts_.worker_count() - 1) / accounts_.worker_count();
    }

    net::Loop& loop_;
    Accounts& accounts_;
    Accounts::Worker& own_;
    Server& server_;
    Pools& pools_;
    Holdings holdings_;
    TimePoint next_listing_;
    TimePoint next_closing_;
    TimePoint short_since_;
    TimePoint last_short_;
    std::int64_t buffered_at_last_look_ = 0;
    bool is_sweep_wanted_ = false;
    bool has_shed_ = false;  // Since the holdings were listed.
    net::Timer timer_{loop_.timers(), [this] { on_period_end(); }};
};

}  // namespace gatehouse::http
