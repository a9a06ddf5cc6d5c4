#include "plugin/station.hpp"

#include <fmt/core.h>

namespace gatehouse::plugin {

Station::Station(net::Loop& own_loop, http::Pools& own_pools, Host& own_host,
                 std::optional<std::size_t> own_worker)
    : loop{own_loop},
      pools{own_pools},
      host{own_host},
      worker{own_worker},
      watchdog{worker ? fmt::format("worker-{}", *worker) : "the control thread"} {
    mailbox->deliver_to(&loop);
}

void Station::stop() {
    is_stopping_ = true;
    mailbox->deliver_to(nullptr);
    while (!on_fibers_.empty()) on_fibers_.front().cancel_and_report();
    idle_fibers_.clear();
}

std::unique_ptr<Fiber> Station::take_fiber() {
    if (idle_fibers_.empty()) return Fiber::make();
    auto fiber = std::move(idle_fibers_.back());
    idle_fibers_.pop_back();
    return fiber;
}

// Idle ones count towards the limit of the process, so all stations together keep an eighth of that.
void Station::give_back(std::unique_ptr<Fiber> fiber) {
    if (!is_stopping_ && idle_fibers_.size() <= Fiber::most_in_process / 8 / (host.workers.size() + 1))
        idle_fibers_.push_back(std::move(fiber));
}

}  // namespace gatehouse::plugin
