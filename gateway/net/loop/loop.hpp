#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/memory/linked_list.hpp"
#include "base/memory/pinned.hpp"
#include "base/result.hpp"
#include "net/loop/sender.hpp"
#include "net/loop/timer.hpp"

namespace gatehouse::net {

class ReceiveRing;
class SendRing;

// Work to do later on the same loop. Scheduling it twice runs it once; destroying it cancels it.
class Task : public ListLink<>, Pinned {
public:
    explicit Task(std::function<void()> work) : work_{std::move(work)} {}
    void operator()() const { work_(); }

private:
    std::function<void()> work_;
};

// An object that ends its own life, from within a call that others are still making.
class Disposable : public ListLink<Disposable>, Pinned {
public:
    virtual ~Disposable() = default;
};

// Owns objects that were made with new, until each is disposed of or the list is destroyed.
template <typename T>
class OwningList : public LinkedList<T, Disposable> {
public:
    ~OwningList() {
        while (!this->empty()) delete &take_first(*this);
    }
};

// One thread's event loop. A turn handles the sockets that are ready, then bulk, then due timers, then
// deferred tasks and sends, and frees what was disposed of. Bursts and handshakes come last. Only post() and
// stop() may be called from other threads.
class Loop : Pinned {
public:
    Loop();
    virtual ~Loop();

    // From the loop's own thread, before it has connections. After an error it goes on with epoll alone.
    std::optional<Error> use_io_uring();
    // Null without io_uring.
    ReceiveRing* receive_ring() { return receive_ring_.get(); }

    // Returns after stop().
    void run();
    void stop();
    virtual void post(std::function<void()> work);

    // When this turn began.
    TimePoint now() const { return timers_.now(); }
    // When the latest turn before this one began that saw all the sockets that were ready. After a rest, it
    // is now.
    TimePoint caught_up_at() const { return caught_up_at_; }
    virtual TimePoint read_clock() const { return std::chrono::steady_clock::now(); }
    // For the control thread, after work that took long.
    void update_clock() { timers_.set_now(read_clock()); }
    TimerWheel& timers() { return timers_; }

    // Once this turn's input has been handled, bulk apart. That is how a turn's output becomes one write, and
    // why nothing is written to an idle connection whose peer is known to have spoken or left.
    void defer(Task& task) {
        if (!task.is_linked()) deferred_.push_back(task);
    }
    // From a watch or a yielded task: later in this turn, after all other input. The deferred tasks run
    // straight after it, so that what it has read leaves while it is still in the processor's cache.
    void defer_bulk(Task& task) {
        if (!task.is_linked()) bulk_.push_back(task);
    }
    // In the next turn, after other sockets have had theirs.
    void yield(Task& task) {
        if (!task.is_linked()) yielded_.push_back(task);
    }
    // For a step of a TLS handshake, which costs as much as dozens of requests. After a turn's other work,
    // steps get as long as that took, from 1 to 10 ms. One that continues a handshake goes before those that
    // begin one.
    void defer_handshake(Task& task, bool has_begun) {
        if (!task.is_linked()) has_begun ? handshakes_.push_front(task) : handshakes_.push_back(task);
    }
    // For the rest of a burst of requests on one connection. They take turns, in a small part of each turn.
    void defer_burst(Task& task) {
        if (!task.is_linked()) bursts_.push_back(task);
    }
    // By which the connections of one turn can tell that it has had enough. It is 0 again in the next.
    std::size_t& work_in_this_turn() { return work_in_this_turn_; }
    // It runs once the deferred tasks of any turn have, and may defer more.
    void after_each_turn(std::function<void()> check) { after_each_turn_ = std::move(check); }

    // With io_uring, it leaves together with others once the deferred tasks have run. Otherwise it leaves
    // now.
    void send(Sender& sender) {
        if (receive_ring_ == nullptr) return sender.send_now();
        if (!sender.is_linked()) senders_.push_back(sender);
    }
    // Takes over an object that was made with new, from its OwningList if it is in one.
    void dispose(Disposable& object) {
        object.unlink();
        disposed_.push_back(object);
    }

    // Calls `handler` on this loop whenever the process gets one of `signals`.
    void on_signals(const std::vector<int>& signals, std::function<void(int)> handler);

protected:
    // A turn without sockets, for a subclass that sets the time itself.
    void run_tasks_and_timers(LinkedList<Task>& continued);
    LinkedList<Task> yielded_;

private:
    friend class Watch;
    class Driver;

    bool turn();
    void run_deferred_tasks();
    void send_and_free();
    void finish_turn();
    void run_for_a_while(LinkedList<Task>& tasks, Duration time);
    bool has_work_left() const { return !yielded_.empty() || has_backlog(); }
    bool has_backlog() const { return !bursts_.empty() || !handshakes_.empty(); }

    TimerWheel timers_;
    TimePoint caught_up_at_;
    LinkedList<Task> deferred_;
    LinkedList<Task> bulk_;
    LinkedList<Task> bursts_;
    LinkedList<Task> handshakes_;
    std::size_t work_in_this_turn_ = 0;
    std::function<void()> after_each_turn_;
    LinkedList<Sender, Sender> senders_;
    std::unique_ptr<ReceiveRing> receive_ring_;
    std::unique_ptr<SendRing> send_ring_;
    std::unique_ptr<Driver> driver_;
    OwningList<Disposable> disposed_;
};

// Reports when a descriptor is ready. Stop it before the descriptor is closed.
class Watch : Pinned {
public:
    struct Events {
        bool readable = false;
        bool writable = false;
        bool peer_closed = false;
        bool failed = false;
    };

    Watch(Loop& loop, std::function<void(Events)> on_ready) : loop_{loop}, on_ready_{std::move(on_ready)} {}
    ~Watch() { stop(); }

    // Once for each change, so the owner remembers what is ready. False if the kernel is out of room.
    bool start_on_edges(int descriptor, bool wants_input);
    // For one that was started on edges. Input that is already there counts as a change.
    void want_input(bool wants_input);
    // In every turn in which the descriptor is ready in a wanted way.
    bool start(int descriptor, Events wanted);
    void stop();

private:
    friend class Loop;

    bool register_for(int descriptor, std::uint32_t mask);

    Loop& loop_;
    std::function<void(Events)> on_ready_;
    int descriptor_ = -1;
    bool wants_input_ = false;
};

}  // namespace gatehouse::net
