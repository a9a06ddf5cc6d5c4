#pragma once

#include <memory>

#include "base/file_descriptor.hpp"
#include "net/loop/receiver.hpp"
#include "net/loop/ring.hpp"

namespace gatehouse::net {

// Runs one loop's receivers, as multishot receives into buffers that they share. It also watches the loop's
// epoll set, so that one wait covers both. It outlives its receivers.
class ReceiveRing {
public:
    ReceiveRing();
    ~ReceiveRing();
    std::optional<Error> open(int epoll_set);
    // Comes last on its thread. The receivers may then be stopped from another.
    void close();

    struct Collected {
        bool has_input = false;
        bool is_all = true;  // Or else more is waiting.
    };
    // Waits up to `timeout` for something to happen. deliver() follows each call.
    Collected collect(Duration timeout);
    // Calls the receivers, and says whether the epoll set is ready.
    bool deliver();

private:
    friend class Receiver;
    static constexpr unsigned buffer_count = 256;
    struct Buffers;

    bool has_bounded_receives();
    void submit();
    void request_receive(int socket, std::size_t limit, void* tag);
    void cancel(const Receiver::Operation& operation);
    void deliver(const io_uring_cqe& completion);
    void take_back_buffer(const io_uring_cqe& completion);
    void provide_buffers();

    std::unique_ptr<Buffers> buffers_;
    Ring ring_;
    LinkedList<Receiver, Receiver> starting_;
    LinkedList<Receiver::Operation> operations_;
    int epoll_set_ = -1;
    bool is_watching_epoll_set_ = false;
};

}  // namespace gatehouse::net
