#pragma once

#include <cstddef>
#include <string_view>

#include "base/memory/linked_list.hpp"
#include "base/memory/pinned.hpp"
#include "base/memory/recycled.hpp"

namespace gatehouse::net {

class ReceiveRing;

// A socket's input as io_uring brings it, without a system call for each message. Once started, it brings
// about `limit` bytes at most, so whoever does not start it again has back-pressure.
class Receiver : public ListLink<Receiver>, Pinned {
public:
    static constexpr std::size_t buffer_size = 8192;
    static constexpr std::size_t limit = 32768;

    bool is_running() const { return operation_ != nullptr || is_linked(); }
    // `socket` stays open while it runs.
    void start(ReceiveRing& ring, int socket);
    // It ends soon, and what is on its way still arrives.
    void finish();
    // What is on its way is lost, and no call follows.
    void stop();

protected:
    Receiver() = default;
    ~Receiver() { stop(); }

    // The bytes are valid during the call. It may have ended with them.
    virtual void on_received(std::string_view bytes) = 0;
    // It has ended without bytes: at the end of the input, for lack of buffers, or with the socket's `error`,
    // which no later read reports again.
    virtual void on_nothing_received(int error) = 0;

private:
    friend class ReceiveRing;
    // The kernel's request, which may outlive its receiver.
    struct Operation final : ListLink<>, Recycled<Operation> {
        Receiver* receiver = nullptr;
    };

    ReceiveRing* ring_ = nullptr;
    Operation* operation_ = nullptr;
    int socket_ = -1;
};

}  // namespace gatehouse::net
