#pragma once

#include "filters/workplace.hpp"
#include "proxy/mirror.hpp"
#include "proxy/open_uploads.hpp"
#include "proxy/reporter.hpp"
#include "resilience/bulkhead.hpp"

namespace gatehouse::proxy {

// What the exchanges of one worker share. It outlives them all.
struct Workbench {
    Workbench(net::Loop& own_loop, std::size_t index, const Outlets& outlets,
              std::function<void()> free_descriptors)
        : loop{own_loop},
          worker{index},
          pools{own_loop, std::move(free_descriptors)},
          reporter{own_loop, outlets} {}

    net::Loop& loop;
    const std::size_t worker;
    http::Pools pools;
    filters::Workplace for_filters{loop, pools, worker};
    net::OwningList<Reflection> reflections;
    Reporter reporter;
    OpenUploads open_uploads;
    const resilience::Bulkhead::Post post = [this](std::function<void()> work) {
        loop.post(std::move(work));
    };
    std::size_t open_exchanges = 0;
};

}  // namespace gatehouse::proxy
