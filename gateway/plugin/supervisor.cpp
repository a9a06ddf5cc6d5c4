#include "plugin/supervisor.hpp"

#include "plugin/abi.hpp"
#include "plugin/instances.hpp"

namespace gatehouse::plugin {

Supervisor::Supervisor(net::Loop& loop, Host& host, http::UrlResolver& resolver,
                       std::vector<Station*> workers)
    : loop_{loop}, host_{host}, resolver_{resolver} {
    host_.supervisor = this;
    host_.workers = std::move(workers);
    host_.to_control_thread->deliver_to(&loop_);
}

Supervisor::~Supervisor() {
    station_.stop();
    host_.to_control_thread->deliver_to(nullptr);
    host_.supervisor = nullptr;
}

void Supervisor::look_at_workers() {
    for (Station* const worker : host_.workers) worker->watchdog.look(coarse_now());
    if (Instances::exist()) next_look_.start(Watchdog::longest_hold / 2);
}

}  // namespace gatehouse::plugin
