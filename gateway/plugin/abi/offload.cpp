#include "plugin/abi/offload.hpp"

#include "plugin/runtime/worker_context.hpp"

namespace gatehouse::plugin {
namespace {

struct Offloaded {
    Offloaded(Job& job, void (*own_work)(void*), OwnedData own_data)
        : instances{job.order().plugin.instances}, work{own_work}, data{std::move(own_data)}, waiting{&job} {}

    void run() {
        LogContext::of_this_thread() = log_context;
        if (waiting != nullptr) work(data.get());
        data.release();
        LogContext::of_this_thread() = {};
    }

    std::shared_ptr<Instances> instances;  // The work may use its instance.
    void (*work)(void*);
    OwnedData data;
    LogContext log_context = LogContext::of_this_thread();
    std::atomic<Job*> waiting;  // Only the job's own thread follows it.
};

}  // namespace

Refused offload(Job& job, std::string_view pool, void (*work)(void*), OwnedData data) {
    const ThreadPools& pools = job.order().plugin.scope->thread_pools;
    const auto found = pools.find(pool.empty() ? "default" : pool);
    if (found == pools.end()) return Refusal{GH_INVALID, "there is no such [thread_pools.NAME]"};

    const auto task = std::make_shared<Offloaded>(job, work, std::move(data));
    const auto report = [task, mailbox = job.worker().mailbox] {
        mailbox->post([task] {
            if (Job* const waiting = task->waiting) waiting->wake();
        });
    };
    if (!found->second->submit([task] { task->run(); }, report))
        return Refusal{GH_POOL_FULL, "the thread pool is full"};
    const Refused refused = job.park();
    task->waiting = nullptr;
    return refused;
}

}  // namespace gatehouse::plugin
