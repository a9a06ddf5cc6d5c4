#include "net/loop/broadcast.hpp"

#include <utility>

namespace gatehouse::net {

void Broadcast::send(Message message) {
    held_.push_back(std::move(message));
    if (!is_holding_) release();
}

void Broadcast::release() {
    is_holding_ = false;
    const auto messages = std::make_shared<const std::vector<Message>>(std::exchange(held_, {}));
    for (std::size_t index = 0; index < loops_.size(); ++index) {
        loops_[index]->post([messages, index] {
            for (const Message& message : *messages) message(index);
        });
    }
}

}  // namespace gatehouse::net
