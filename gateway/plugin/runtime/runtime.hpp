#pragma once

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "base/memory/living.hpp"
#include "net/loop/mailbox.hpp"
#include "net/loop/thread_pool.hpp"
#include "plugin/load/library.hpp"

namespace gatehouse::plugin {

class Instances;
class WorkerContext;
class Supervisor;

// What the plugins of all configurations and apps share. It outlives them, and every loop.
struct Runtime : Pinned {
    const std::thread::id control_thread = std::this_thread::get_id();

    Libraries libraries;
    Living<Instances> instances;
    Living<net::ThreadPool> thread_pools;

    // Set before any hook runs.
    Supervisor* supervisor = nullptr;
    std::vector<WorkerContext*> workers;
    const std::shared_ptr<net::Mailbox> to_control_thread = std::make_shared<net::Mailbox>();

    // Calls of on_end that have outlived their requests.
    std::atomic<std::size_t> unfinished_endings{0};
};

}  // namespace gatehouse::plugin
