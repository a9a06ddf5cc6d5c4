#include "net/loop/thread_pool.hpp"

#include <fmt/core.h>
#include <openssl/crypto.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <thread>

#include "telemetry/log.hpp"

namespace gatehouse::net {
namespace {

std::atomic<int> threads_of_all_pools{0};

// A reload must not make a blocking call return early.
void leave_signals_to_others() {
    sigset_t signals;
    ::sigemptyset(&signals);
    for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2}) ::sigaddset(&signals, number);
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

ThreadPoolSettings parse_thread_pool(config::Section section) {
    ThreadPoolSettings pool;
    section.read({"threads", "The most threads at once"}, pool.threads, {1, 10'000});
    section.read({"queue", "The most calls that wait for a thread"}, pool.queue, {0, 1'000'000});
    section.read({"idle_timeout", "A thread ends after this long without work"}, pool.idle_timeout);
    return pool;
}

struct ThreadPool::Shared {
    struct Piece {
        std::function<void()> work;
        std::function<void()> then;
    };

    void serve() {
        std::unique_lock lock{mutex};
        const auto has_news = [this] { return !waiting.empty() || is_closed; };
        while (wake_up.wait_for(lock, settings.idle_timeout, has_news) && !waiting.empty()) {
            Piece piece = std::move(waiting.front());
            waiting.pop_front();
            lock.unlock();
            piece.work();
            --unfinished;
            std::exchange(piece, {}).then();
            lock.lock();
        }
        --threads;
    }

    std::string name;
    ThreadPoolSettings settings;
    std::mutex mutex;
    std::condition_variable wake_up;
    std::deque<Piece> waiting;
    std::atomic<std::size_t> unfinished{0};
    std::size_t threads = 0;
    std::size_t started = 0;
    bool is_closed = false;
};

ThreadPool::ThreadPool(std::string name, ThreadPoolSettings settings) : shared_{std::make_shared<Shared>()} {
    shared_->name = std::move(name);
    shared_->settings = settings;
}

ThreadPool::~ThreadPool() {
    const std::lock_guard lock{shared_->mutex};
    shared_->is_closed = true;
    shared_->wake_up.notify_all();
}

bool ThreadPool::submit(std::function<void()> work, std::function<void()> then) {
    Shared& pool = *shared_;
    const std::lock_guard lock{pool.mutex};
    if (pool.unfinished >= pool.settings.threads + pool.settings.queue) return false;
    if (pool.unfinished >= pool.threads && pool.threads < pool.settings.threads) {
        try {
            std::thread{[shared = shared_, number = ++pool.started]() mutable {
                leave_signals_to_others();
                telemetry::name_this_thread(fmt::format("{}-{}", shared->name, number));
                std::exchange(shared, nullptr)->serve();
                OPENSSL_thread_stop();  // Or that could meet OpenSSL's clean-up at the exit.
                --threads_of_all_pools;
            }}.detach();
            ++threads_of_all_pools;
            ++pool.threads;
        } catch (const std::system_error&) {
            if (pool.threads == 0) return false;
        }
    }
    ++pool.unfinished;
    pool.waiting.push_back({std::move(work), std::move(then)});
    pool.wake_up.notify_one();
    return true;
}

ThreadPool::Load ThreadPool::load() const {
    const std::lock_guard lock{shared_->mutex};
    return {shared_->threads, shared_->unfinished};
}

const std::string& ThreadPool::name() const {
    return shared_->name;
}

bool ThreadPool::wait_for_all_threads(Duration timeout) {
    for (; threads_of_all_pools > 0 && timeout > 0s; timeout -= 1ms) std::this_thread::sleep_for(1ms);
    return threads_of_all_pools == 0;
}

}  // namespace gatehouse::net
