#pragma once

#include "net/loop/loop.hpp"
#include "net/loop/ring.hpp"

namespace gatehouse::net {

// Makes the sends of many sockets in one system call. None waits for room, so all are over when it returns,
// and the kernel keeps no hold on a queue.
class SendRing {
public:
    std::optional<Error> open() { return ring_.open(batch_size, batch_size); }

    // Empties `senders`, and has `loop` tell each one's owner.
    void send(LinkedList<Sender, Sender>& senders, Loop& loop);

private:
    static constexpr unsigned batch_size = 64;

    struct Send {
        Sender* sender;
        Sender::Message message;
    };

    void prepare(Sender& sender, Send& send);

    Ring ring_;
    std::array<Send, batch_size> batch_;
};

}  // namespace gatehouse::net
