#include "plugin/runtime/supervisor.hpp"

#include "plugin/abi/abi.hpp"
#include "plugin/load/instances.hpp"

namespace gatehouse::plugin {

Supervisor::Supervisor(net::Loop& loop, Runtime& runtime, http::UrlResolver& resolver)
    : loop_{loop}, runtime_{runtime}, resolver_{resolver} {
    runtime_.supervisor = this;
    runtime_.to_control_thread->deliver_to(&loop_);
}

Supervisor::~Supervisor() {
    worker_.stop();
    runtime_.to_control_thread->deliver_to(nullptr);
    runtime_.supervisor = nullptr;
}

void Supervisor::look_at_workers() {
    for (WorkerContext* const worker : runtime_.workers) worker->watchdog.look(coarse_now());
    if (Instances::exist()) next_look_.start(Watchdog::longest_hold / 2);
}

}  // namespace gatehouse::plugin
