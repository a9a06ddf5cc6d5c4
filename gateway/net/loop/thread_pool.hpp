#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/memory/pinned.hpp"
#include "config/section.hpp"

namespace gatehouse::net {

struct ThreadPoolSettings {
    std::size_t threads = 50;
    std::size_t queue = 1000;
    Duration idle_timeout = 1min;
};

ThreadPoolSettings parse_thread_pool(config::Section section);

// Threads for work that really blocks. They start as they are needed and retire when idle. For any thread;
// its lock is never held while work runs. Work that it has taken is finished even after it is destroyed.
class ThreadPool : Pinned {
public:
    ThreadPool(std::string name, ThreadPoolSettings settings);
    ~ThreadPool();

    // `then` follows `work` on the same thread, once the pool has room again. False if it is full.
    [[nodiscard]] bool submit(std::function<void()> work, std::function<void()> then);

    struct Load {
        std::size_t threads = 0;
        std::size_t tasks = 0;  // Running or queued.

        void operator+=(const Load& other) {
            threads += other.threads;
            tasks += other.tasks;
        }
    };
    Load load() const;
    const std::string& name() const;

    // Whether the threads of all pools have ended within that time.
    static bool wait_for_all_threads(Duration timeout);

private:
    struct Shared;
    std::shared_ptr<Shared> shared_;
};

}  // namespace gatehouse::net
