#include "net/loop/sender.hpp"

#include <cerrno>

namespace gatehouse::net {

void Sender::send_now() {
    unlink();
    while (!queue_->empty() && !is_socket_full_ && error_ == 0) {
        Message message;
        describe(message);
        const ssize_t result = message.header.msg_iovlen == 1
                                   ? ::send(socket_, message.runs[0].iov_base, message.size, MSG_NOSIGNAL)
                                   : ::sendmsg(socket_, &message.header, MSG_NOSIGNAL);
        note_result(message, result < 0 ? -errno : result);
    }
}

void Sender::describe(Message& message) const {
    std::size_t count = 0;
    std::size_t size = 0;
    queue_->for_each([&](std::string_view run) {
        message.runs[count++] = {const_cast<char*>(run.data()), run.size()};
        size += run.size();
        return count < message.runs.size();
    });
    message.socket = socket_;
    message.size = size;
    message.header = {.msg_iov = message.runs.data(), .msg_iovlen = count};
}

void Sender::note_result(const Message& message, ssize_t result) {
    if (result < 0 && result != -EAGAIN) {
        error_ = static_cast<int>(-result);
        return;
    }
    const auto sent = static_cast<std::size_t>(std::max<ssize_t>(result, 0));
    queue_->drop(sent);
    bytes_sent_ += sent;
    is_socket_full_ = sent < message.size;
}

}  // namespace gatehouse::net
