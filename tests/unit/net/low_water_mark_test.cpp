#include "net/tcp/low_water_mark.hpp"

#include <sys/socket.h>

#include "catch.hpp"

namespace gatehouse::net {
namespace {

TEST_CASE("a low-water mark falls by itself, unless it is set again") {
    const FileDescriptor socket{::socket(AF_INET, SOCK_STREAM, 0)};
    TimerWheel timers{TimePoint{1h}};
    const auto mark_after = [&](Duration time) {
        timers.set_now(timers.now() + time);
        timers.fire_due_timers();
        int bytes = 0;
        socklen_t size = sizeof bytes;
        ::getsockopt(socket.get(), SOL_SOCKET, SO_RCVLOWAT, &bytes, &size);
        return bytes;
    };
    LowWaterMark mark{timers, socket};
    for (int round = 0; round < 5; ++round) {
        mark.set(50'000);
        CHECK(mark_after(TimerWheel::tick / 2) == 50'000);
    }
    CHECK(mark_after(2 * TimerWheel::tick) == 1);
    CHECK_FALSE(mark.is_raised());
}

}  // namespace
}  // namespace gatehouse::net
