#pragma once

#include "base/file_descriptor.hpp"
#include "net/loop/timer.hpp"

namespace gatehouse::net {

// Has the kernel gather a socket's input before it reports any, so that a large body takes few reads and
// wake-ups. Input that stays under the mark is reported after two ticks at most.
class LowWaterMark {
public:
    LowWaterMark(TimerWheel& timers, const FileDescriptor& socket);

    // Zero is the usual state, in which any input is reported.
    void set(std::size_t bytes);
    bool is_raised() const { return bytes_ > 0; }

private:
    const FileDescriptor& socket_;
    std::size_t bytes_ = 0;
    Timer timeout_;
};

}  // namespace gatehouse::net
