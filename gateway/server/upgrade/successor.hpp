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
    struct Ready {
        pid_t process;
        std::set<std::string> registrations;
    };

    // Called in a later turn. It must destroy the successor.
    using OnResult = std::function<void(const Result<Ready>&)>;

    // It inherits `descriptors`, and reads `state` as its handover.
    Successor(net::Loop& loop, const std::string& configuration, boost::json::object state,
              std::vector<int> descriptors, OnResult on_result);
    ~Successor();

private:
    std::optional<Error> spawn(const std::string& configuration, boost::json::object state,
                               std::vector<int> descriptors);
    void read();
    void fail(const std::string& why);

    OnResult on_result_;
    pid_t process_ = 0;
    FileDescriptor channel_;
    std::string received_;
    net::Watch watch_;
    net::Timer timeout_;
};

}  // namespace gatehouse::server
