#include "http/shares/shedder.hpp"

#include <algorithm>
#include <cmath>

#include "base/memory/buffered.hpp"
#include "http/client/pools.hpp"
#include "http/server/server.hpp"
#include "telemetry/log.hpp"

namespace gatehouse::http {
namespace {

using Wait = Holding::Wait;

constexpr Duration period_of_sweeps = 100ms;
// A server with fewer may only be slow at them, and is not what has caused a shortage.
constexpr std::size_t least_at_a_hanging_server = 16;

// Memory is short from here on.
std::int64_t high_mark_of(std::int64_t max_buffered) {
    return max_buffered - max_buffered / 8;
}

bool is_kept_waiting(const Holding& holding) {
    return holding.waits_for_client() || holding.waits_for_server();
}

std::int64_t bytes_of(const Holding& holding) {
    return static_cast<std::int64_t>(holding.bytes);
}

std::int64_t descriptors_of(const Holding& holding) {
    return (holding.has_client_connection ? 1 : 0) +
           (holding.has_server_connection || holding.has_file ? 1 : 0);
}

// Without a newcomer's need. One that awaits a head may yet be answered.
bool may_leave_pool(const Holding& holding) {
    return holding.has_server_connection && !holding.is_tunnel &&
           (holding.waits_for_client() || holding.wait == Wait::server_body);
}

void log_shedding(Resource resource, const Holding& holding) {
    static constexpr std::array short_of{R"(buffered memory ("max_buffered"))", "descriptors (ulimit -n)",
                                         R"(connections ("max_connections"))"};
    const std::string what =
        resource == Resource::pool
            ? fmt::format(R"(connections to server {} ("pool.max_connections"))", holding.server_name)
            : short_of.at(static_cast<std::size_t>(resource));
    if (holding.waits_for_server()) {
        log::warn("short of {}; shedding requests that wait for server {}", what, holding.server_name);
    } else {
        log::warn("short of {}; shedding requests of client {}", what, net::IpText{holding.client}.view());
    }
}

}  // namespace

Shedder::Shedder(net::Loop& loop, Accounts& accounts, std::size_t worker, Server& server, Pools& pools)
    : loop_{loop}, accounts_{accounts}, own_{accounts.worker(worker)}, server_{server}, pools_{pools} {
    own_.wake = [this] { loop_.post([this] { on_woken(); }); };
    loop_.after_each_turn([this] { after_turn(); });
}

// When to look.

void Shedder::publish_memory() {
    own_.buffered.store(static_cast<std::int64_t>(buffered_bytes()), std::memory_order_relaxed);
}

void Shedder::after_turn() {
    if (accounts_.free_descriptors() < accounts_.descriptor_reserve() && !timer_.is_running())
        accounts_.wake_workers(loop_.now());
    const auto buffered = static_cast<std::int64_t>(buffered_bytes());
    own_.buffered.store(buffered, std::memory_order_relaxed);
    buffered_at_last_look_ = std::min(buffered_at_last_look_, buffered);
    const std::int64_t limit = accounts_.max_buffered();
    if ((buffered - buffered_at_last_look_) * 32 * accounts_.worker_count() < limit) return;
    buffered_at_last_look_ = buffered;
    if (accounts_.buffered() <= high_mark_of(limit)) return;
    accounts_.wake_workers(loop_.now());
    if (accounts_.buffered() >= limit) sweep();
}

void Shedder::on_woken() {
    is_sweep_wanted_ = true;
    if (!timer_.is_running() || accounts_.buffered() >= accounts_.max_buffered()) sweep();
}

void Shedder::sweep() {
    list_holdings();
    is_sweep_wanted_ = false;
    for (const auto relieve :
         {&Shedder::relieve_memory, &Shedder::relieve_descriptors, &Shedder::relieve_pools}) {
        if (has_shed_) list_holdings();
        if ((this->*relieve)()) is_sweep_wanted_ = true;
    }
    timer_.start(std::max<Duration>(period_of_sweeps, next_listing_ - loop_.now()));
}

void Shedder::on_period_end() {
    is_sweep_wanted_ ? sweep() : Holdings{}.swap(holdings_);
}

void Shedder::list_holdings() {
    has_shed_ = false;
    holdings_.clear();
    server_.list_holdings(holdings_);
    for (Holding& holding : holdings_) {
        // A server that answers others is slow, and does not hang.
        if (holding.wait == Wait::server_head)
            holding.since = std::max(holding.since, pools_.last_answer_from(*holding.server));
    }
    next_listing_ = loop_.now() + 10us * std::ssize(holdings_);
}

bool Shedder::list_holdings_if_due() {
    if (loop_.now() < next_listing_) return false;
    list_holdings();
    if (!timer_.is_running()) timer_.start(period_of_sweeps);
    return true;
}

// The three accounts.

bool Shedder::relieve_memory() {
    publish_memory();
    const std::int64_t used = accounts_.buffered();
    const std::int64_t limit = accounts_.max_buffered();
    const std::int64_t excess = used - high_mark_of(limit);
    own_heaviest(Resource::memory) = 0;
    if (excess <= 0) return false;
    const double own_part = static_cast<double>(own_.buffered) / static_cast<double>(used);
    const std::int64_t amount = std::llround(std::ceil(static_cast<double>(excess) * own_part));
    if (used >= limit) {
        // There is no time to see who stalls. One that has long been moving is the least likely to.
        for (Holding& each : holdings_) {
            if (!has_stalled(each)) each.since = each.has_lasted ? loop_.now() : each.since - 100ms;
        }
        shed_in_turn(Resource::memory, amount, {holdings_, bytes_of, loop_.now()});
        list_holdings();
    } else {
        shed_stalled(Resource::memory, amount, bytes_of);
    }
    return true;
}

bool Shedder::relieve_descriptors() {
    // Somewhat more than the reserve, so that nobody is refused for a while.
    const auto lack = [&] { return accounts_.descriptor_reserve() * 3 / 2 - accounts_.free_descriptors(); };
    own_heaviest(Resource::descriptors) = 0;
    if (accounts_.free_descriptors() >= accounts_.descriptor_reserve()) return false;
    close_idle_server_connections();
    if (lack() > 0 && !close_client_connections(Spare::long_idle, own_part_of(lack())))
        shed_stalled_or_streams(Resource::descriptors, own_part_of(lack()),
                                accounts_.descriptors_for_streams(), descriptors_of);
    return true;
}

// A response that lasts has given up its place in the pool. While it stalls, it counts again.
bool Shedder::relieve_pools() {
    struct AtServer {
        Holdings may_leave;
        std::int64_t without_a_place = 0;
        std::int64_t stalled = 0;  // Of those.
    };
    std::map<OriginLoad*, AtServer> servers;
    for (const Holding& holding : holdings_) {
        if (!may_leave_pool(holding)) continue;
        if (holding.server->open_connections <= holding.pool_size - pool_reserve(holding.pool_size)) continue;
        servers[holding.server].may_leave.push_back(holding);
        if (holding.wait == Wait::client_sends) continue;
        ++servers[holding.server].without_a_place;
        if (has_stalled(holding)) ++servers[holding.server].stalled;
    }
    bool is_short = false;
    for (const auto& [server, here] : servers) {
        const std::int64_t size = here.may_leave.front().pool_size;
        const auto excess_with = [&load = *server, size, this](std::int64_t more) {
            return std::min(load.places_taken() + more * accounts_.worker_count(), load.busy()) -
                   (size - pool_reserve(size));
        };
        is_short = is_short || excess_with(here.without_a_place) > 0;
        const std::int64_t excess = excess_with(here.stalled);
        if (excess <= 0) continue;
        const Measure held = [](const Holding&) { return 1; };
        Victims victims{here.may_leave, if_stalled(held), loop_.now(), least_at_a_hanging_server};
        shed(Resource::pool, own_part_of(excess), victims, weight_about_to_stall(here.may_leave, held));
    }
    return is_short;
}

// For a newcomer.

bool Shedder::make_room_in_pool(const OriginLoad& server, std::int64_t pool_size, const Peer& newcomer) {
    if (!list_holdings_if_due()) return false;
    std::erase_if(holdings_,
                  [&](const Holding& each) { return each.server != &server || !each.has_server_connection; });
    const std::int64_t wanted = 1 + own_part_of(pool_reserve(pool_size));
    const auto if_slow_upload = [&](const Holding& each) {
        return each.wait == Wait::client_sends && has_stalled(each) ? 1 : 0;
    };
    Victims uploads{holdings_, if_slow_upload, loop_.now()};
    if (shed(Resource::pool, wanted, uploads) > 0) return true;
    if (newcomer.other_streams() > 0) return false;

    // A request that awaits a head goes only if its client has many such, twice the newcomer's, and none that
    // is new: the places of a busy balancer change hands all the time. Each HTTP/2 connection counts as a
    // client.
    struct Waiting {
        std::size_t count = 0;
        TimePoint newest;
    };
    std::map<std::pair<const void*, net::IpAddress>, Waiting> clients;
    for (const Holding& each : holdings_) {
        if (each.wait != Wait::server_head) continue;
        Waiting& waiting = clients[{each.connection, each.client.client_prefix()}];
        waiting = {waiting.count + 1, std::max(waiting.newest, each.at_server_since)};
    }
    std::size_t newcomers_own = 0;
    for (const auto& [client, waiting] : clients) {
        const bool is_apart = client.first != nullptr && waiting.count >= many_streams;
        if (client.second == newcomer.last_caller.client_prefix() && !is_apart)
            newcomers_own += waiting.count;
    }
    for (Holding& each : holdings_) {
        const auto client = clients.find({each.connection, each.client.client_prefix()});
        const bool may_go = each.wait == Wait::server_head && client != clients.end() &&
                            client->second.count >= std::max(many_streams, 2 * newcomers_own) &&
                            loop_.now() - client->second.newest >= stall_time;
        each.wait = may_go ? Wait::client_reads : Wait::nothing;  // It is the client that answers for it.
    }
    Victims waiting{holdings_, std::mem_fn(&Holding::waits_for_client), loop_.now()};
    return shed(Resource::pool, std::min(wanted, 1 + waiting.amount() / 16), waiting) > 0;
}

Victims Shedder::quiet_tunnels() const {
    const auto held = [&](const Holding& each) {
        return each.is_tunnel && each.has_client_connection && has_stalled(each) ? 1 : 0;
    };
    return {holdings_, held, loop_.now()};
}

std::optional<net::IpAddress> Shedder::client_with_most_tunnels(const Victims& quiet) const {
    if (quiet.weight() == 0) return std::nullopt;
    const net::IpAddress heaviest = quiet.next().holding->client.client_prefix();
    const std::int64_t count = std::ranges::count_if(holdings_, [&](const Holding& each) {
        return each.is_tunnel && each.client.client_prefix() == heaviest;
    });
    const bool has_most = count >= 2 && 2 * count > own_part_of(accounts_.max_connections());
    return has_most ? std::optional{heaviest} : std::nullopt;
}

bool Shedder::can_make_room_for_tunnel(const net::IpAddress& client) {
    const auto heaviest = list_holdings_if_due() ? client_with_most_tunnels(quiet_tunnels()) : std::nullopt;
    return heaviest && *heaviest != client.client_prefix();
}

void Shedder::make_room_for_tunnel() {
    list_holdings();
    Victims victims = quiet_tunnels();
    if (client_with_most_tunnels(victims)) shed(Resource::connections, 1 + victims.amount() / 128, victims);
}

bool Shedder::make_room_for_connections(std::int64_t count) {
    if (!list_holdings_if_due()) return false;
    // An HTTP/2 connection is idle once it has lost its streams. Slow heads have their turn after idle
    // connections.
    const auto held = [](const Holding& each) {
        return !each.is_in_head && (each.has_client_connection || is_kept_waiting(each)) ? 1 : 0;
    };
    const std::int64_t limit = accounts_.connections_for_streams();
    const std::int64_t shed =
        shed_stalled_or_streams(Resource::connections, count + own_part_of(limit) / 64, limit, held);
    own_heaviest(Resource::connections) = 0;
    return shed > 0;
}

bool Shedder::close_idle_server_connections() {
    if (loop_.now() < next_closing_) return false;
    next_closing_ = loop_.now() + 10ms;
    pools_.close_idle_connections();
    return true;
}

bool Shedder::close_client_connections(Spare kind, std::int64_t count) {
    const auto waiting = kind == Spare::slow ? Server::Shed::slow : Server::Shed::idle;
    std::int64_t closed = 0;
    while (closed < count && server_.shed_connection(waiting, kind == Spare::idle ? 0s : stall_time))
        ++closed;
    accounts_.shed(Resource::connections, Yielder::idle) += static_cast<std::uint64_t>(closed);
    return closed > 0;
}

// Who has stalled.

Measure Shedder::if_stalled(const Measure& held) const {
    return [&](const Holding& each) { return is_kept_waiting(each) && has_stalled(each) ? held(each) : 0; };
}

// Whoever causes a shortage at a stroke has not stalled yet, and a download that was paused long before
// should not go in its place. That holds only at first, or a busy client would shield all lighter ones.
double Shedder::weight_about_to_stall(const Holdings& holdings, const Measure& held) {
    if (loop_.now() - last_short_ > stall_time) short_since_ = loop_.now();
    last_short_ = loop_.now();
    if (loop_.now() - short_since_ > stall_time) return 0;
    const auto if_not_yet = [&](const Holding& each) {
        return is_kept_waiting(each) && !has_stalled(each) ? held(each) : 0;
    };
    return Victims{holdings, if_not_yet, loop_.now() + stall_time}.weight() / 2;
}

// The shedding itself. Each returns how much it has freed.

// Quiet streams give way only for what they have beyond their part of `limit`, which is for all workers.
std::int64_t Shedder::shed_stalled_or_streams(Resource resource, std::int64_t amount, std::int64_t limit,
                                              const Measure& held) {
    const std::int64_t freed = shed_stalled(resource, amount, held);
    if (freed >= amount) return freed;
    const auto if_quiet = [&](const Holding& each) {
        return each.wait == Wait::next_in_stream && has_stalled(each) ? held(each) : 0;
    };
    Victims streams{holdings_, if_quiet, loop_.now()};
    // Tunnels are admitted up to the share of all workers, which one of them may have more of.
    const std::int64_t in_tunnels = std::ranges::count_if(
        holdings_, [](const Holding& each) { return each.is_tunnel && each.has_client_connection; });
    const std::int64_t per_tunnel = resource == Resource::descriptors ? 2 : 1;
    const std::int64_t share = std::max(own_part_of(limit), in_tunnels * per_tunnel);
    return freed + shed(resource, std::min(amount - freed, streams.amount() - share), streams);
}

std::int64_t Shedder::shed_stalled(Resource resource, std::int64_t amount, const Measure& held) {
    return shed_in_turn(resource, amount,
                        {holdings_, if_stalled(held), loop_.now(), least_at_a_hanging_server},
                        weight_about_to_stall(holdings_, held));
}

std::int64_t Shedder::shed_in_turn(Resource resource, std::int64_t amount, Victims victims,
                                   double least_weight) {
    own_heaviest(resource) = 0;
    const std::int64_t freed =
        shed(resource, amount, victims, std::max(least_weight, accounts_.heaviest(resource) / 2));
    own_heaviest(resource) = std::max(least_weight, victims.weight());
    return freed;
}

std::int64_t Shedder::shed(Resource resource, std::int64_t amount, Victims& victims, double least_weight) {
    std::int64_t freed = 0;
    while (freed < amount && victims.weight() > least_weight) {
        const auto [holding, held, weight] = victims.take();
        const bool is_servers = holding->waits_for_server();
        log_shedding(resource, *holding);
        ++accounts_.shed(resource, is_servers ? Yielder::server : Yielder::client);
        holding->request->shed(is_servers                            ? Failure::shed_server
                               : holding->wait == Wait::client_sends ? Failure::client_timeout
                                                                     : Failure::shed_client);
        freed += held;
        has_shed_ = true;
    }
    return freed;
}

}  // namespace gatehouse::http
