#pragma once

#include <boost/json/object.hpp>
#include <functional>
#include <set>

#include "base/result.hpp"
#include "net/loop/loop.hpp"
#include "server/upgrade/handover.hpp"

namespace gatehouse::server {

// A new process of the program at the path that this one was started by, until it is ready. Destroying it
// before that ends the process.
class Successor : Pinned {
public:
    struct Payload {
        std::vector<InheritedSocket> sockets;
        std::vector<int> other_descriptors;
        boost::json::object state;
    };

    struct Ready {
        pid_t process;
        std::set<std::string> registry_entries;
    };

    // Called in a later turn. It may destroy the successor.
    using OnResult = std::function<void(const Result<Ready>&)>;

    Successor(net::Loop& loop, const std::string& configuration, Payload payload, OnResult on_result);
    ~Successor();

private:
    std::optional<Error> spawn(const std::string& configuration, Payload payload);
    void read();
    void fail(const std::string& why);
    void end_process(int signal);

    OnResult on_result_;
    pid_t process_ = 0;
    FileDescriptor channel_;
    std::string received_;
    net::Watch watch_;
    net::Timer timeout_;
};

}  // namespace gatehouse::server
