#pragma once

#include "route/snapshot.hpp"
#include "scheduler.hpp"
#include "setup/route_config.hpp"

namespace gatehouse::simulation {

// A route for /r/**, with a chain of fallbacks, as the gateway's own readers make it of a file that is drawn.
class RandomConfig : Pinned {
public:
    // Its servers reach the worker in the scheduler's next turn.
    RandomConfig(Scheduler& scheduler, setup::LivingState& living);

    std::shared_ptr<const route::Snapshot> snapshot;
    upstream::Servers servers;
    bool may_repeat_posts = false;

private:
    std::string draw_text();
    std::string draw_route(std::size_t index, std::size_t count);
    std::string draw_forwarding(std::size_t index);
    std::string draw_timeout();
    void publish_servers(const discovery::Plan& plan);

    Scheduler& scheduler_;
};

}  // namespace gatehouse::simulation
