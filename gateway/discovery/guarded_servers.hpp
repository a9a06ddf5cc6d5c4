#pragma once

#include <map>
#include <set>

#include "net/loop/loop.hpp"
#include "upstream/listed_server.hpp"

namespace gatehouse::discovery {

// A server's name as it is compared with others.
std::string location_of(const net::HostPort& server);

// The servers that guarded routes reach now. A registry may list them under any other name, and an automatic
// route must not lead to them by that.
class GuardedServers : Pinned {
public:
    // What one service has to do with some servers, for as long as it lives.
    class Interest : Pinned {
    public:
        // It guards them if `on_change` is null, and is otherwise told when one begins or ceases to be
        // guarded.
        Interest(GuardedServers& all, net::Task* on_change) : all_{all}, on_change_{on_change} {}
        ~Interest() { set({}); }

        void set(std::set<std::string> locations);

    private:
        GuardedServers& all_;
        net::Task* on_change_;
        std::set<std::string> locations_;
    };

    explicit GuardedServers(net::Loop& loop) : loop_{loop} {}

    // By its name, and by each of its addresses.
    static std::vector<std::string> locations_of(const upstream::ListedServer& server);
    bool has(const upstream::ListedServer& server) const;

private:
    struct Entry {
        int guards = 0;
        std::set<net::Task*> watchers;
    };

    void change(const std::string& location, net::Task* watcher, int step);

    net::Loop& loop_;
    std::map<std::string, Entry> by_location_;
};

}  // namespace gatehouse::discovery
