#pragma once

#include "http/pools.hpp"
#include "proxy/access_log.hpp"
#include "proxy/open_uploads.hpp"
#include "resilience/bulkhead.hpp"

namespace gatehouse::proxy {

// What the exchanges of one worker share. It outlives them all.
struct Workbench {
    Workbench(net::Loop& own_loop, std::size_t index, telemetry::LogWriter& access_writer,
              std::function<void()> free_descriptors)
        : loop{own_loop},
          worker{index},
          pools{own_loop, std::move(free_descriptors)},
          access_log{own_loop, access_writer} {}

    net::Loop& loop;
    const std::size_t worker;
    http::Pools pools;
    AccessLog access_log;
    OpenUploads open_uploads;
    const resilience::Bulkhead::Post post = [this](std::function<void()> work) {
        loop.post(std::move(work));
    };
    std::size_t open_exchanges = 0;
};

}  // namespace gatehouse::proxy
