#pragma once

#include "filters/worker_context.hpp"
#include "proxy/report/reporter.hpp"
#include "proxy/served_routes.hpp"
#include "proxy/upstream/mirror_request.hpp"
#include "resilience/bulkhead.hpp"

namespace gatehouse::proxy {

// What the exchanges of one worker share. It outlives them all.
struct WorkerContext {
    WorkerContext(net::Loop& own_loop, http::Pools& own_pools, std::size_t own_index,
                  const RecordSinks& sinks)
        : loop{own_loop}, pools{own_pools}, index{own_index}, reporter{own_loop, sinks} {}

    net::Loop& loop;
    http::Pools& pools;
    const std::size_t index;
    ServedRoutes routes;
    filters::WorkerContext for_filters{loop, pools, index};
    net::OwningList<MirrorRequest> mirror_requests;
    Reporter reporter;
    const resilience::Bulkhead::Post post = [this](std::function<void()> work) {
        loop.post(std::move(work));
    };
    std::size_t open_exchanges = 0;
};

}  // namespace gatehouse::proxy
