#include "net/tcp/dialer.hpp"

#include <sys/socket.h>

#include "net/tcp/socket.hpp"

namespace gatehouse::net {

void Dialer::start(std::vector<SocketAddress> addresses, Duration timeout) {
    addresses_ = std::move(addresses);
    deadline_ = loop_.now() + timeout;
    // At once, so that whoever asks next finds the descriptor counted.
    if (!addresses_.empty()) socket_ = make_socket(addresses_.front());
    loop_.defer(try_next_);
}

void Dialer::cancel() {
    try_next_.unlink();
    timer_.stop();
    watch_.stop();
    socket_ = {};
}

void Dialer::try_next() {
    if (next_ == addresses_.size()) return on_done_(last_failure_);
    const auto untried = static_cast<std::int64_t>(addresses_.size() - next_);
    const SocketAddress& address = addresses_[next_++];

    sockaddr_storage native{};
    const unsigned size = address.store(native);
    if (!socket_) socket_ = make_socket(address);
    const bool under_way =
        socket_ &&
        (::connect(socket_.get(), reinterpret_cast<sockaddr*>(&native), size) == 0 || errno == EINPROGRESS);
    if (!under_way) {
        const int error = errno;
        const bool lacks_a_port = is_out_of_ports(error, address);
        const bool is_own_shortage = lacks_a_port || is_out_of_resources(error);
        lacked_a_port_ = lacked_a_port_ || lacks_a_port;
        return give_up_address(is_own_shortage ? Failure::overloaded : Failure::connect_refused);
    }
    if (!watch_.start(socket_.get(), {.writable = true})) return give_up_address(Failure::overloaded);
    timer_.start((deadline_ - loop_.now()) / untried);
}

void Dialer::on_ready(Watch::Events events) {
    if (events.failed) return give_up_address(Failure::connect_refused);
    FileDescriptor connected = std::move(socket_);
    cancel();
    on_done_(std::move(connected));
}

void Dialer::give_up_address(Failure why) {
    if (last_failure_ != Failure::overloaded) last_failure_ = why;
    cancel();
    loop_.defer(try_next_);
}

}  // namespace gatehouse::net
