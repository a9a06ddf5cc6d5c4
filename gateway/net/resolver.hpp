#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "net/address.hpp"
#include "net/loop.hpp"

struct ares_channeldata;

namespace gatehouse::net {

// Looks names up with c-ares, in the hosts file and then in DNS, without blocking its loop.
class Resolver : Pinned {
public:
    struct Answer {
        std::vector<IpAddress> addresses;  // Sorted, IPv4 first.
        Duration time_to_live;
    };
    using Callback = std::function<void(const Result<Answer>&)>;

    explicit Resolver(Loop& loop) : loop_{loop} {}
    ~Resolver();

    // Calls back in a later turn, unless the resolver is destroyed first.
    void resolve(const std::string& host, Callback callback);

private:
    struct Lookup;

    void on_socket_change(int socket, bool readable, bool writable);
    void process(int readable_socket, int writable_socket);
    void settle();

    Loop& loop_;
    ares_channeldata* channel_ = nullptr;
    std::size_t open_lookups_ = 0;
    std::vector<std::function<void()>> finished_;
    std::map<int, std::unique_ptr<Watch>> watches_;
    Timer timer_{loop_.timers(), [this] { process(-1, -1); }};
    Task settle_{[this] { settle(); }};
};

}  // namespace gatehouse::net
