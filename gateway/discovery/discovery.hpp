#pragma once

#include <functional>
#include <list>

#include "discovery/catalog.hpp"
#include "discovery/feed.hpp"

namespace gatehouse::discovery {

// Runs the registries and feeds of the current configuration, on the control thread.
class Discovery : Pinned {
public:
    Discovery(net::Loop& loop, net::Broadcast& workers);
    ~Discovery();

    // Registries and resolved names that the plan still uses carry on. `on_ready` is called later, once every
    // service has a list or a slow registry has been waited for long enough.
    void apply(const Plan& plan, std::function<void()> on_ready);

private:
    void report_if_ready();
    void report();

    Context context_;
    net::Broadcast& workers_;
    std::function<void()> on_ready_;
    net::Task report_if_ready_{[this] { report_if_ready(); }};
    net::Timer stop_waiting_{context_.loop.timers(), [this] { report(); }};
    std::list<Feed> feeds_;
};

}  // namespace gatehouse::discovery
