#include "net/loop/loop.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <optional>
#include <span>

#include "base/file_descriptor.hpp"
#include "net/loop/receive_ring.hpp"
#include "net/loop/send_ring.hpp"

namespace gatehouse::net {

namespace asio = boost::asio;

namespace {

std::uint32_t edges(bool wants_input) {
    return (wants_input ? EPOLLIN : 0U) | EPOLLOUT | EPOLLRDHUP | EPOLLET;
}

}  // namespace

// Asio puts the thread to sleep and wakes it for posts, signals and the wheel's next deadline. The sockets
// sit in one epoll set that Asio watches as a whole. Asio's own sockets would cost a system call more for
// each read, because they cannot report that the peer has closed: only with that news may a short read be
// taken to mean that a socket is drained.
//
// A busy loop waits for the next request in that set itself, for a moment, since going back through Asio
// costs three more system calls. A post then rings a bell in the set. With io_uring it always waits in the
// ring, which watches the set. The kernel may take 20 ms to tell Asio of a ring's input through an eventfd.
class Loop::Driver {
public:
    static constexpr std::size_t max_events = 128;

    explicit Driver(Loop& loop) : loop_{loop} {
        epoll_event woken{EPOLLIN | EPOLLET, {.ptr = nullptr}};
        ::epoll_ctl(socket_set(), EPOLL_CTL_ADD, wakeup_.get(), &woken);
    }

    void run() {
        wait_for_sockets();
        take_turns();
        io_.run();
    }

    void stop() {
        io_.stop();
        post([] {});
    }

    bool is_busy() const { return is_busy_; }

    void post(std::function<void()> work) {
        ++unrun_posts_;
        asio::post(io_, [this, work = std::move(work)] {
            --unrun_posts_;
            run_between_turns(work);
        });
        if (is_lingering_.exchange(false)) ::eventfd_write(wakeup_.get(), 1);
    }

    void on_signals(const std::vector<int>& numbers, std::function<void(int)> handler) {
        on_signal_ = std::move(handler);
        signals_.emplace(io_);
        for (const int number : numbers) signals_->add(number);
        wait_for_signal();
    }

    int socket_set() { return sockets_.native_handle(); }

    // Calls `wait` with the longest time that it may take.
    template <typename Wait>
    auto linger(Wait wait) {
        is_lingering_ = (is_busy_ || loop_.receive_ring_) && !signals_ && !loop_.has_work_left();
        const auto result = wait(is_lingering_ && unrun_posts_ == 0 ? time_to_linger() : 0ms);
        is_lingering_.store(false, std::memory_order_relaxed);
        return result;
    }

    // The caller walks the result, and forget() may blank its entries meanwhile.
    std::span<epoll_event> poll(std::chrono::milliseconds timeout) {
        const int count = ::epoll_wait(socket_set(), events_.data(), static_cast<int>(events_.size()),
                                       static_cast<int>(timeout.count()));
        ready_ = std::span{events_}.first(static_cast<std::size_t>(std::max(count, 0)));
        return ready_;
    }

    void forget(const Watch& watch) {
        for (epoll_event& event : ready_) {
            if (event.data.ptr == &watch) event.data.ptr = nullptr;
        }
    }

private:
    // Under load one turn follows another, but posts and signals must get their chance.
    static constexpr int max_turns_in_a_row = 64;

    // Longer than the kernel's tick. An earlier deadline has to be set in the hardware, which is slow in a
    // virtual machine.
    std::chrono::milliseconds time_to_linger() const {
        const TimePoint until =
            std::clamp(loop_.timers_.next_due(), loop_.now(), loop_.now() + (is_busy_ ? 12ms : 60s));
        return std::chrono::ceil<std::chrono::milliseconds>(until - loop_.now());
    }

    void take_turns() {
        int turns = 0;
        do {
            is_busy_ = loop_.turn();
        } while (is_busy_ && unrun_posts_ == 0 && ++turns < max_turns_in_a_row);
        plan_wake_up();
    }

    template <typename Work>
    void run_between_turns(const Work& work) {
        loop_.update_clock();
        work();
        loop_.finish_turn();
        plan_wake_up();
    }

    void plan_wake_up() {
        const bool has_work = loop_.has_work_left() || loop_.receive_ring_;
        if (has_work && !std::exchange(turn_is_posted_, true)) {
            asio::post(io_, [this] {
                turn_is_posted_ = false;
                take_turns();
            });
        }
        if (loop_.receive_ring_ || loop_.timers_.next_due() >= alarm_time_) return;
        alarm_time_ = loop_.timers_.next_due();
        alarm_.expires_at(alarm_time_);
        alarm_.async_wait([this](boost::system::error_code cancelled) {
            if (cancelled) return;
            alarm_time_ = TimePoint::max();
            take_turns();
        });
    }

    void wait_for_sockets() {
        sockets_.async_wait(asio::posix::descriptor_base::wait_read, [this](boost::system::error_code) {
            take_turns();
            wait_for_sockets();
        });
    }

    void wait_for_signal() {
        signals_->async_wait([this](boost::system::error_code, int number) {
            run_between_turns([&] { on_signal_(number); });
            wait_for_signal();
        });
    }

    Loop& loop_;
    asio::io_context io_{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
    asio::posix::stream_descriptor sockets_{io_, ::epoll_create1(EPOLL_CLOEXEC)};
    FileDescriptor wakeup_{::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
    std::atomic<std::size_t> unrun_posts_{0};
    std::atomic<bool> is_lingering_{false};
    bool is_busy_ = false;  // The last turn had something to do.
    std::array<epoll_event, max_events> events_{};
    std::span<epoll_event> ready_;
    asio::steady_timer alarm_{io_};
    TimePoint alarm_time_ = TimePoint::max();
    bool turn_is_posted_ = false;
    std::optional<asio::signal_set> signals_;
    std::function<void(int)> on_signal_;
};

Loop::Loop() : timers_{std::chrono::steady_clock::now()}, driver_{std::make_unique<Driver>(*this)} {}

Loop::~Loop() = default;

std::optional<Error> Loop::use_io_uring() {
    auto receives = std::make_unique<ReceiveRing>();
    auto sends = std::make_unique<SendRing>();
    if (auto refusal = receives->open(driver_->socket_set())) return refusal;
    if (auto refusal = sends->open()) return refusal;
    receive_ring_ = std::move(receives);
    send_ring_ = std::move(sends);
    return std::nullopt;
}

void Loop::run() {
    driver_->run();
    if (receive_ring_) receive_ring_->close();
}

void Loop::stop() {
    driver_->stop();
}

void Loop::post(std::function<void()> work) {
    driver_->post(std::move(work));
}

void Loop::on_signals(const std::vector<int>& signals, std::function<void(int)> handler) {
    driver_->on_signals(signals, std::move(handler));
}

bool Loop::turn() {
    std::span<epoll_event> ready;
    ReceiveRing::Collected collected;
    if (receive_ring_ == nullptr) {
        ready = driver_->linger([&](auto timeout) { return driver_->poll(timeout); });
    } else {
        collected = driver_->linger([&](auto timeout) { return receive_ring_->collect(timeout); });
    }
    update_clock();
    const TimePoint began = now();
    if (!driver_->is_busy()) caught_up_at_ = began;
    LinkedList<Task> continued;
    continued.swap(yielded_);

    if (collected.has_input && receive_ring_->deliver()) ready = driver_->poll(0ms);
    for (const epoll_event& event : ready) {
        const auto* const watch = static_cast<Watch*>(event.data.ptr);
        if (watch == nullptr) continue;
        const auto has = [mask = event.events](std::uint32_t bits) { return (mask & bits) != 0; };
        watch->on_ready_({.readable = has(EPOLLIN | EPOLLERR | EPOLLHUP),
                          .writable = has(EPOLLOUT | EPOLLERR | EPOLLHUP),
                          .peer_closed = has(EPOLLRDHUP | EPOLLERR | EPOLLHUP),
                          .failed = has(EPOLLERR)});
    }
    run_tasks_and_timers(continued);
    const bool has_seen_all = collected.is_all && ready.size() < Driver::max_events;
    if (has_backlog()) {
        const Duration taken = std::min<Duration>(read_clock() - began, 10ms);
        // Each request of a burst brings more input, which would queue up before everybody else's.
        run_for_a_while(bursts_, has_seen_all ? std::max<Duration>(taken / 8, 500us) : taken / 16);
        run_for_a_while(handshakes_, std::max<Duration>(taken, 1ms));
    }
    work_in_this_turn_ = 0;
    if (has_seen_all && !has_backlog()) caught_up_at_ = began;
    return collected.has_input || !ready.empty() || has_work_left();
}

void Loop::run_tasks_and_timers(LinkedList<Task>& continued) {
    while (!continued.empty()) take_first(continued)();
    while (!bulk_.empty()) {
        take_first(bulk_)();
        run_deferred_tasks();
    }
    timers_.fire_due_timers();
    finish_turn();
}

void Loop::run_deferred_tasks() {
    while (!deferred_.empty()) take_first(deferred_)();
}

void Loop::run_for_a_while(LinkedList<Task>& tasks, Duration time) {
    const TimePoint until = read_clock() + time;
    while (!tasks.empty()) {
        take_first(tasks)();
        run_deferred_tasks();
        if (read_clock() >= until) break;
    }
    finish_turn();
}

void Loop::finish_turn() {
    send_and_free();
    if (!after_each_turn_) return;
    after_each_turn_();
    send_and_free();
}

[[gnu::always_inline]] inline void Loop::send_and_free() {
    while (!deferred_.empty() || !senders_.empty() || !disposed_.empty()) {
        run_deferred_tasks();
        if (!senders_.empty()) send_ring_->send(senders_, *this);
        while (deferred_.empty() && !disposed_.empty()) delete &take_first(disposed_);
    }
}

bool Watch::start_on_edges(int descriptor, bool wants_input) {
    wants_input_ = wants_input;
    return register_for(descriptor, edges(wants_input));
}

void Watch::want_input(bool wants_input) {
    if (std::exchange(wants_input_, wants_input) == wants_input) return;
    epoll_event event{edges(wants_input), {.ptr = this}};
    ::epoll_ctl(loop_.driver_->socket_set(), EPOLL_CTL_MOD, descriptor_, &event);
}

bool Watch::start(int descriptor, Events wanted) {
    return register_for(descriptor, (wanted.readable ? EPOLLIN : 0U) | (wanted.writable ? EPOLLOUT : 0U));
}

void Watch::stop() {
    if (descriptor_ < 0) return;
    ::epoll_ctl(loop_.driver_->socket_set(), EPOLL_CTL_DEL, std::exchange(descriptor_, -1), nullptr);
    loop_.driver_->forget(*this);
}

bool Watch::register_for(int descriptor, std::uint32_t mask) {
    stop();
    epoll_event event{mask, {.ptr = this}};
    if (::epoll_ctl(loop_.driver_->socket_set(), EPOLL_CTL_ADD, descriptor, &event) != 0) return false;
    descriptor_ = descriptor;
    return true;
}

}  // namespace gatehouse::net
