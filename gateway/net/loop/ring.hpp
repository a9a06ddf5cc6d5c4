#pragma once

#include <liburing.h>

#include <optional>

#include "base/memory/pinned.hpp"
#include "base/result.hpp"
#include "base/time.hpp"

namespace gatehouse::net {

// One io_uring, for the thread that opens it. The kernel works on its requests only during the calls here.
class Ring : Pinned {
public:
    Ring() = default;
    ~Ring();

    static Error kernel_is_too_old() { return Error{"io_uring needs Linux 6.17"}; }

    // Comes first. The error says why this kernel or sandbox will not do.
    std::optional<Error> open(unsigned requests, unsigned completions);
    io_uring* native() { return &native_; }

    // It leaves with the next submit(), or sooner if the queue fills.
    io_uring_sqe& next_request();
    // A request names a descriptor that may soon be closed and used again, so none is ever left behind.
    void submit();
    // Lets the kernel complete what it can. If that is nothing, waits up to `timeout` for a completion.
    void complete(Duration timeout);

    // Calls `visit` with each completion, and then forgets them. `visit` must not call complete().
    template <typename Visit>
    void take_completions(Visit visit) {
        unsigned head = 0;
        unsigned count = 0;
        const io_uring_cqe* completion = nullptr;
        io_uring_for_each_cqe(&native_, head, completion) {
            visit(*completion);
            ++count;
        }
        io_uring_cq_advance(&native_, count);
    }

private:
    io_uring native_{};
    bool is_open_ = false;
};

}  // namespace gatehouse::net
