#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "net/dns/dns_answer.hpp"
#include "net/loop/loop.hpp"

struct ares_channeldata;

namespace gatehouse::net {

// Looks names up with c-ares, without blocking its loop. Lookups are paced, since a crowd of them would
// overflow the nameserver's socket and ours: 32 are under way at a time, not counting those that are slow to
// be answered.
class Resolver : Pinned {
public:
    template <typename Record>
    using Callback = std::function<void(const Result<DnsAnswer<Record>>&)>;

    using Ticket = std::uint64_t;  // A lookup's place in their order.

    explicit Resolver(Loop& loop) : loop_{loop} {}
    ~Resolver() { close_channel(); }

    // None means those of resolv.conf. A change fails the lookups that are under way.
    void use_nameservers(const std::vector<SocketAddress>& nameservers);

    // Both call back in a later turn, unless the resolver is destroyed first. Addresses come from the hosts
    // file or else from DNS, IPv4 first.
    Ticket resolve(const std::string& host, Callback<IpAddress> callback);
    Ticket resolve(const std::string& name, Callback<SrvRecord> callback);

    // Whether that lookup waits behind others that are being answered, here or at the nameserver.
    bool has_yet_to_reach(Ticket ticket) const;

private:
    template <typename Record>
    struct Lookup;

    template <typename Record>
    Ticket enqueue(const std::string& name, Callback<Record> callback);
    void ask(const std::string& host, Callback<IpAddress> callback);
    void ask(const std::string& name, Callback<SrvRecord> callback);
    void start_queued();
    // Null if it has already failed.
    template <typename Record>
    Lookup<Record>* begin(Callback<Record> callback);
    int open_channel();
    void close_channel();
    void on_socket_change(int socket, bool readable, bool writable);
    void process(int readable_socket, int writable_socket);
    void settle();

    Loop& loop_;
    std::string nameservers_;  // As c-ares takes them.
    ares_channeldata* channel_ = nullptr;
    std::size_t open_lookups_ = 0;
    Ticket last_ticket_ = 0;
    Ticket answered_up_to_ = 0;
    TimePoint last_answer_at_;
    std::deque<std::function<void()>> queue_;
    std::map<const void*, TimePoint> counted_until_;  // By lookup.
    Timer pace_{loop_.timers(), [this] { settle(); }};
    std::vector<std::function<void()>> finished_;
    std::map<int, std::unique_ptr<Watch>> watches_;
    Timer timer_{loop_.timers(), [this] { process(-1, -1); }};
    Task settle_{[this] { settle(); }};
};

// ["10.0.0.53", "127.0.0.1:8600"]
std::vector<SocketAddress> parse_nameservers(const config::Setting& setting);

}  // namespace gatehouse::net
