#include "net/loop/send_ring.hpp"

namespace gatehouse::net {

[[gnu::flatten]] void SendRing::send(LinkedList<Sender, Sender>& senders, Loop& loop) {
    while (!senders.empty()) {
        unsigned count = 0;
        while (count < batch_size && !senders.empty()) prepare(take_first(senders), batch_[count++]);
        ring_.submit();
        while (io_uring_cq_ready(ring_.native()) < count) ring_.complete(1ms);
        ring_.take_completions([&](const io_uring_cqe& completion) {
            const auto& [sender, message] = *static_cast<Send*>(io_uring_cqe_get_data(&completion));
            sender->note_result(message, completion.res);
            loop.defer(sender->on_batch_sent());
        });
    }
}

void SendRing::prepare(Sender& sender, Send& send) {
    constexpr int flags = MSG_NOSIGNAL | MSG_DONTWAIT;
    Sender::Message& message = send.message;
    send.sender = &sender;
    sender.describe(message);
    io_uring_sqe& request = ring_.next_request();
    if (message.header.msg_iovlen == 1) {
        io_uring_prep_send(&request, message.socket, message.runs[0].iov_base, message.size, flags);
    } else {
        io_uring_prep_sendmsg(&request, message.socket, &message.header, flags);
    }
    io_uring_sqe_set_data(&request, &send);
}

}  // namespace gatehouse::net
