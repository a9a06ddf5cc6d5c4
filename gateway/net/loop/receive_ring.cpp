#include "net/loop/receive_ring.hpp"

#include <poll.h>

#include <array>
#include <atomic>
#include <boost/container/static_vector.hpp>

namespace gatehouse::net {
namespace {

unsigned buffer_of(const io_uring_cqe& completion) {
    return completion.flags >> IORING_CQE_BUFFER_SHIFT;
}

}  // namespace

void Receiver::start(ReceiveRing& ring, int socket) {
    ring_ = &ring;
    socket_ = socket;
    ring.starting_.push_back(*this);
}

void Receiver::finish() {
    unlink();
    if (operation_ != nullptr) ring_->cancel(*operation_);
}

void Receiver::stop() {
    finish();
    if (operation_ != nullptr) std::exchange(operation_, nullptr)->receiver = nullptr;
}

struct ReceiveRing::Buffers {
    // A line more than they need, or the starts of all would compete for one set of the processor's cache.
    using Buffer = std::array<char, Receiver::buffer_size + 64>;

    io_uring_buf_ring* as_ring() { return reinterpret_cast<io_uring_buf_ring*>(provided.data()); }

    // A ring begins on a page, of whatever size.
    alignas(65536) std::array<io_uring_buf, buffer_count> provided{};
    boost::container::static_vector<unsigned, buffer_count> spare;
    std::array<Buffer, buffer_count> all;
};

ReceiveRing::ReceiveRing() : buffers_{new Buffers} {}

ReceiveRing::~ReceiveRing() = default;

void ReceiveRing::close() {
    ring_.submit();
    ring_.complete(0s);
    while (!operations_.empty()) {
        const std::unique_ptr<Receiver::Operation> operation{&take_first(operations_)};
        if (operation->receiver != nullptr) operation->receiver->operation_ = nullptr;
    }
}

std::optional<Error> ReceiveRing::open(int epoll_set) {
    epoll_set_ = epoll_set;
    if (auto refusal = ring_.open(128, 4 * buffer_count)) return refusal;
    io_uring_buf_reg buffers{.ring_addr = std::bit_cast<std::uintptr_t>(buffers_->as_ring()),
                             .ring_entries = buffer_count};
    errno = -io_uring_register_buf_ring(ring_.native(), &buffers, 0);
    if (errno != 0) return system_error("io_uring is refused");
    for (unsigned buffer = 0; buffer < buffer_count; ++buffer) buffers_->spare.push_back(buffer);
    provide_buffers();
    if (!has_bounded_receives()) return Ring::kernel_is_too_old();
    return std::nullopt;
}

// Without a bound, a multishot receive takes all that a socket holds, however slow the other side is.
bool ReceiveRing::has_bounded_receives() {
    std::array ends{-1, -1};
    ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    const FileDescriptor from{ends[0]};
    const FileDescriptor to{ends[1]};
    ::send(from.get(), "?", 1, MSG_NOSIGNAL);
    request_receive(to.get(), 1, nullptr);
    ring_.submit();
    bool has_ended = false;
    ring_.take_completions([&](const io_uring_cqe& completion) {
        has_ended = completion.res == 1 && (completion.flags & IORING_CQE_F_MORE) == 0;
        take_back_buffer(completion);
    });
    return has_ended;
}

ReceiveRing::Collected ReceiveRing::collect(Duration timeout) {
    // The kernel serves about 20 sockets in a call, and a turn is the cheaper the more it has.
    constexpr unsigned nearly_a_full_call = 16;
    submit();
    unsigned count = 0;
    bool may_have_more = true;
    for (; may_have_more && count < buffer_count / 2; timeout = 0s) {
        provide_buffers();  // Also the first time, since a submission may have used them up.
        ring_.complete(timeout);
        const unsigned before = std::exchange(count, io_uring_cq_ready(ring_.native()));
        may_have_more = count - before >= nearly_a_full_call;
    }
    return {.has_input = count > 0, .is_all = !may_have_more};
}

bool ReceiveRing::deliver() {
    ring_.take_completions([this](const io_uring_cqe& completion) { deliver(completion); });
    return !is_watching_epoll_set_;
}

void ReceiveRing::deliver(const io_uring_cqe& completion) {
    void* const tag = io_uring_cqe_get_data(&completion);
    if (tag == this) is_watching_epoll_set_ = false;
    if (tag == this || tag == nullptr) return;

    auto* const operation = static_cast<Receiver::Operation*>(tag);
    Receiver* const receiver = operation->receiver;
    if ((completion.flags & IORING_CQE_F_MORE) == 0) {
        if (receiver != nullptr) receiver->operation_ = nullptr;
        delete operation;
    }
    if (receiver != nullptr && completion.res > 0) {
        receiver->on_received(
            {buffers_->all[buffer_of(completion)].data(), static_cast<std::size_t>(completion.res)});
    } else if (receiver != nullptr) {
        const bool is_harmless = completion.res == -ENOBUFS || completion.res == -ECANCELED;
        receiver->on_nothing_received(is_harmless ? 0 : -completion.res);
    }
    take_back_buffer(completion);
}

void ReceiveRing::submit() {
    provide_buffers();
    if (!std::exchange(is_watching_epoll_set_, true)) {
        io_uring_sqe& request = ring_.next_request();
        io_uring_prep_poll_add(&request, epoll_set_, POLLIN);
        io_uring_sqe_set_data(&request, this);
    }
    while (!starting_.empty()) {
        Receiver& receiver = take_first(starting_);
        receiver.operation_ = new Receiver::Operation;
        receiver.operation_->receiver = &receiver;
        operations_.push_back(*receiver.operation_);
        request_receive(receiver.socket_, Receiver::limit, receiver.operation_);
    }
    ring_.submit();
}

void ReceiveRing::request_receive(int socket, std::size_t limit, void* tag) {
    io_uring_sqe& request = ring_.next_request();
    io_uring_prep_recv_multishot(&request, socket, nullptr, 0, 0);
    request.flags = IOSQE_BUFFER_SELECT;
    request.file_index = static_cast<std::uint32_t>(limit);  // Later headers also call it optlen.
    io_uring_sqe_set_data(&request, tag);
}

void ReceiveRing::cancel(const Receiver::Operation& operation) {
    io_uring_sqe& request = ring_.next_request();
    io_uring_prep_cancel64(&request, std::bit_cast<std::uintptr_t>(&operation), 0);
    request.flags = IOSQE_CQE_SKIP_SUCCESS;
    io_uring_sqe_set_data(&request, nullptr);
}

void ReceiveRing::take_back_buffer(const io_uring_cqe& completion) {
    if ((completion.flags & IORING_CQE_F_BUFFER) != 0) buffers_->spare.push_back(buffer_of(completion));
}

// The kernel uses them in turn, so it gets only enough for one call. The same few then stay in the cache.
void ReceiveRing::provide_buffers() {
    constexpr std::size_t enough = 40;
    const std::size_t wanted = enough + io_uring_cq_ready(ring_.native());
    auto& spare = buffers_->spare;
    io_uring_buf_ring* const ring = buffers_->as_ring();
    unsigned count = 0;
    for (; !spare.empty() && buffer_count - spare.size() < wanted; spare.pop_back()) {
        // Not by liburing's helper, whose array is misplaced when some kernels' headers are compiled as C++.
        io_uring_buf& entry = buffers_->provided[(ring->tail + count++) % buffer_count];
        entry.addr = std::bit_cast<std::uintptr_t>(buffers_->all[spare.back()].data());
        entry.len = Receiver::buffer_size;
        entry.bid = static_cast<std::uint16_t>(spare.back());
    }
    io_uring_buf_ring_advance(ring, static_cast<int>(count));
}

}  // namespace gatehouse::net
