#pragma once

#include <memory>

#include "base/file_descriptor.hpp"
#include "net/loop/loop.hpp"
#include "net/tcp/accept_throttle.hpp"
#include "net/tcp/address.hpp"

namespace gatehouse::net {

// Takes connections from a listening socket for as long as it lives. When there is no room for another,
// it leaves them in the kernel's queue and looks again shortly.
class Acceptor : Pinned {
public:
    class Handler {
    public:
        virtual bool has_room() = 0;
        // A connection is waiting, and the limit on connections or on descriptors keeps it out.
        virtual void make_room() = 0;
        virtual void on_accepted(FileDescriptor socket, const SocketAddress& peer) = 0;

    protected:
        ~Handler() = default;
    };

    Acceptor(Loop& loop, std::shared_ptr<const FileDescriptor> socket, Handler& handler);
    ~Acceptor();

    // Cuts short its pause for want of room.
    void note_room();

private:
    void listen();
    void accept_batch();
    void follow_throttle();

    Loop& loop_;
    std::shared_ptr<const FileDescriptor> socket_;
    Handler& handler_;
    Watch watch_;
    Timer look_again_;
    AcceptThrottle throttle_;
    bool has_short_queue_ = false;
    bool has_looked_away_ = false;
    TimePoint next_warning_;
};

}  // namespace gatehouse::net
