#include "net/loop/ring.hpp"

#include <system_error>

namespace gatehouse::net {
namespace {

// Later than the headers, and older than the bounded receives of Linux 6.17. Without them a wait counts as
// time spent on a disk.
constexpr unsigned feature_no_iowait = 1U << 17U;
constexpr unsigned enter_no_iowait = 1U << 7U;

void check_ring_result(int result) {
    if (result >= 0 || result == -EINTR || result == -ETIME || result == -EAGAIN || result == -ENOMEM ||
        result == -EBUSY)
        return;
    throw std::system_error{-result, std::system_category(), "io_uring"};
}

}  // namespace

Ring::~Ring() {
    if (is_open_) io_uring_queue_exit(&native_);
}

std::optional<Error> Ring::open(unsigned requests, unsigned completions) {
    io_uring_params parameters{.cq_entries = completions,
                               .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                                        IORING_SETUP_SUBMIT_ALL | IORING_SETUP_CQSIZE};
    errno = -io_uring_queue_init_params(requests, &native_, &parameters);
    is_open_ = errno == 0;
    if (!is_open_ && errno != EINVAL) return system_error("io_uring is refused");
    if (!is_open_ || (parameters.features & feature_no_iowait) == 0) return kernel_is_too_old();
    // A sandbox may refuse this call alone.
    errno = -io_uring_get_events(&native_);
    return errno == 0 ? std::nullopt : std::optional{system_error("io_uring is refused")};
}

io_uring_sqe& Ring::next_request() {
    if (io_uring_sq_space_left(&native_) == 0) submit();
    return *io_uring_get_sqe(&native_);
}

void Ring::submit() {
    while (io_uring_sq_ready(&native_) > 0) check_ring_result(io_uring_submit(&native_));
}

void Ring::complete(Duration timeout) {
    __kernel_timespec limit{.tv_sec = timeout / 1s, .tv_nsec = timeout % 1s / 1ns};
    io_uring_getevents_arg argument{.ts = std::bit_cast<std::uintptr_t>(&limit)};
    check_ring_result(io_uring_enter2(static_cast<unsigned>(native_.ring_fd), 0, timeout > 0s ? 1 : 0,
                                      IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG | enter_no_iowait,
                                      reinterpret_cast<sigset_t*>(&argument), sizeof argument));
}

}  // namespace gatehouse::net
