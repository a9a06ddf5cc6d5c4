#pragma once

#include "filters/worker_context.hpp"
#include "proxy/mirror_request.hpp"
#include "proxy/open_uploads.hpp"
#include "proxy/report/reporter.hpp"
#include "resilience/bulkhead.hpp"

namespace gatehouse::proxy {

// What the exchanges of one worker share. It outlives them all.
struct WorkerContext {
    WorkerContext(net::Loop& own_loop, std::size_t own_index, const RecordSinks& sinks,
                  std::function<void()> free_descriptors)
        : loop{own_loop},
          index{own_index},
          pools{own_loop, std::move(free_descriptors)},
          reporter{own_loop, sinks} {}

    net::Loop& loop;
    const std::size_t index;
    http::Pools pools;
    filters::WorkerContext for_filters{loop, pools, index};
    net::OwningList<MirrorRequest> mirror_requests;
    Reporter reporter;
    OpenUploads open_uploads;
    const resilience::Bulkhead::Post post = [this](std::function<void()> work) {
        loop.post(std::move(work));
    };
    std::size_t open_exchanges = 0;
};

}  // namespace gatehouse::proxy
