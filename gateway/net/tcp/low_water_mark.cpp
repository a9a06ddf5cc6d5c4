#include "net/tcp/low_water_mark.hpp"

#include <sys/socket.h>

namespace gatehouse::net {

LowWaterMark::LowWaterMark(TimerWheel& timers, const FileDescriptor& socket)
    : socket_{socket}, timeout_{timers, [this] { set(0); }} {}

void LowWaterMark::set(std::size_t bytes) {
    bytes > 0 ? timeout_.start(TimerWheel::tick) : timeout_.stop();
    if (std::exchange(bytes_, bytes) == bytes || !socket_) return;
    const int mark = static_cast<int>(bytes);
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof mark);
}

}  // namespace gatehouse::net
