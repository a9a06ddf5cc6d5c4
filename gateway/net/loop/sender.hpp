#pragma once

#include <sys/socket.h>

#include <array>

#include "base/memory/byte_queue.hpp"
#include "base/memory/linked_list.hpp"

namespace gatehouse::net {

class Task;

// Hands a socket's queued output to the kernel, by itself or as one of a batch: see Loop::send. It calls
// nobody, so all of a batch is accounted for before anybody acts on a part of it.
class Sender : public ListLink<Sender>, Pinned {
public:
    // The arguments of one system call.
    struct Message {
        int socket;
        std::size_t size;
        msghdr header;
        std::array<iovec, 40> runs;  // For a large read in HTTP/2 frames.
    };

    explicit Sender(Task& on_batch_sent) : on_batch_sent_{on_batch_sent} {}

    // Both stay valid for as long as it is linked into a batch.
    void prepare(int socket, ByteQueue& queue) {
        socket_ = socket;
        queue_ = &queue;
    }
    // Until the queue is empty, the socket is full, or there is an error.
    void send_now();

    // For a batch. `result` is a size, or a negated errno.
    void describe(Message& message) const;
    void note_result(const Message& message, ssize_t result);
    Task& on_batch_sent() { return on_batch_sent_; }

    std::uint64_t bytes_sent() const { return bytes_sent_; }
    // Zero, or the errno that has ended the output.
    int error() const { return error_; }
    bool is_socket_full() const { return is_socket_full_; }
    void note_room() { is_socket_full_ = false; }

private:
    Task& on_batch_sent_;
    ByteQueue* queue_ = nullptr;
    std::uint64_t bytes_sent_ = 0;
    int socket_ = -1;
    int error_ = 0;
    bool is_socket_full_ = false;
};

}  // namespace gatehouse::net
