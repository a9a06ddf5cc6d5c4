#include "net/tcp/connection.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>

#include "net/tls/tls_session.hpp"

namespace gatehouse::net {
namespace {

constexpr std::size_t read_size = 65536;

// A read may complete a record that the previous one began.
static_assert(read_size + TlsSession::max_record <= ReadBuffer::size);

thread_local std::array<char, read_size> encrypted;

boost::intrusive_ptr<ReadBuffer>& read_buffer() {
    thread_local boost::intrusive_ptr<ReadBuffer> buffer{new ReadBuffer};
    return buffer;
}

std::span<char> room_for_input() {
    boost::intrusive_ptr<ReadBuffer>& buffer = read_buffer();
    if (buffer->use_count() > 1) buffer = new ReadBuffer;
    return buffer->bytes;
}

}  // namespace

Connection::Connection(Loop& loop, Handler& handler) : loop_{loop}, handler_{&handler} {}

Connection::~Connection() = default;

void Connection::open(FileDescriptor socket, std::unique_ptr<TlsSession> tls) {
    socket_ = std::move(socket);
    tls_ = std::move(tls);
    if (!watch_.start_on_edges(socket_.get())) {
        // A socket that cannot be watched is made to fail like any other.
        ::shutdown(socket_.get(), SHUT_RDWR);
        readable_ = peer_closed_ = true;
        resume_input();
    }
    if (backlog() > 0) loop_.defer(flush_);
}

void Connection::start_tls(std::unique_ptr<TlsSession> tls, std::string_view rest) {
    tls_ = std::move(tls);
    decrypt({encrypted.data(), rest.copy(encrypted.data(), encrypted.size())});
}

Chunk Connection::chunk_of(std::string_view input) {
    ReadBuffer& buffer = *read_buffer();
    const bool is_within =
        std::less_equal{}(buffer.bytes.data(), input.data()) && std::less{}(input.data(), buffer.bytes.end());
    return {input, is_within ? &buffer : nullptr};
}

bool Connection::has_tls_failed() const {
    return tls_ && !tls_->error().empty();
}

std::size_t Connection::backlog() const {
    return output_.size() + (tls_ ? tls_->wire().size() : 0);
}

// The segment that ended the peer's output acknowledged all that it had received.
std::uint64_t Connection::bytes_sent_too_late() const {
    int unacknowledged = 0;
    if (input_ended_ && !is_broken_) ::ioctl(socket_.get(), SIOCOUTQ, &unacknowledged);
    return static_cast<std::uint64_t>(unacknowledged);
}

void Connection::resume_input() {
    input_paused_ = false;
    if (readable_) loop_.yield(read_more_);
}

void Connection::end_output() {
    if (output_state_ == Output::open) output_state_ = Output::ending;
    loop_.defer(flush_);
}

void Connection::close() {
    watch_.stop();
    socket_ = {};
    output_.clear();
}

void Connection::close_with_notice() {
    if (socket_ && tls_ && tls_->is_established() && output_state_ == Output::open && backlog() == 0) {
        output_state_ = Output::lost;  // So that a failure to write is not reported.
        tls_->send_close_notify();
        write(tls_->wire());
    }
    close();
}

void Connection::reset() {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    if (socket_) ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    close();
}

void Connection::on_ready(Watch::Events events) {
    readable_ = readable_ || events.readable;
    peer_closed_ = peer_closed_ || events.peer_closed;
    if (events.writable && !std::exchange(writable_, true)) loop_.defer(flush_);
    if (events.failed) lose_output();
    read();
}

// One read for each turn, so that a fast sender cannot starve the others.
void Connection::read() {
    if (!socket_ || !readable_ || input_paused_ || input_ended_) return;

    char* const received = tls_ ? encrypted.data() : room_for_input().data();
    const ssize_t result = ::recv(socket_.get(), received, read_size, 0);
    if (result < 0 && errno == EAGAIN) {
        readable_ = false;
        return;
    }
    is_broken_ = is_broken_ || result < 0;
    if (result < 0) lose_output();
    if (result <= 0) return end_input(!tls_ && output_state_ != Output::lost);

    const std::string_view bytes{received, static_cast<std::size_t>(result)};
    readable_ = bytes.size() == read_size || peer_closed_;
    if (readable_) loop_.yield(read_more_);
    if (tls_) return decrypt(bytes);
    handler_->on_data(bytes);
}

void Connection::decrypt(std::string_view ciphertext) {
    const bool was_established = tls_->is_established();
    const std::span<char> decrypted = room_for_input();
    const auto [size, status] = tls_->receive(ciphertext, decrypted);
    if (status == TlsSession::Status::failed) {
        write(tls_->wire());  // The alert that says why.
        lose_output();
        return end_input(false);
    }

    if (backlog() > 0) loop_.defer(flush_);
    if (!was_established && tls_->is_established()) handler_->on_established();
    if (socket_ && size > 0) handler_->on_data({decrypted.data(), size});
    if (status == TlsSession::Status::closed) end_input(true);
}

void Connection::end_input(bool clean) {
    input_ended_ = true;
    if (socket_) handler_->on_input_end(clean);
}

void Connection::flush() {
    if (!socket_) return;
    if (output_state_ == Output::lost || output_state_ == Output::ended) output_.clear();
    if (output_state_ == Output::lost || !writable_) return;

    if (tls_) {
        // Nothing more is encrypted until what was encrypted before has left.
        if (!write(tls_->wire()) || !tls_->is_established()) return;
        if (!tls_->send(output_)) return lose_output();
        if (output_state_ == Output::ending) tls_->send_close_notify();
    }
    if (!write(tls_ ? tls_->wire() : output_)) return;

    if (output_state_ == Output::ending) {
        ::shutdown(socket_.get(), SHUT_WR);
        output_state_ = Output::ended;
    }
    handler_->on_drained();
}

// True once `queue` is empty.
bool Connection::write(ByteQueue& queue) {
    while (!queue.empty()) {
        std::array<iovec, 16> runs;
        msghdr message{.msg_iov = runs.data()};
        std::size_t offered = 0;
        queue.for_each([&](std::string_view run) {
            runs[message.msg_iovlen++] = {const_cast<char*>(run.data()), run.size()};
            offered += run.size();
            return message.msg_iovlen < runs.size();
        });

        const ssize_t result = message.msg_iovlen == 1
                                   ? ::send(socket_.get(), runs[0].iov_base, offered, MSG_NOSIGNAL)
                                   : ::sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
        if (result < 0 && errno != EAGAIN) {
            is_broken_ = is_broken_ || errno != EPIPE;  // Which follows an orderly end.
            lose_output();
            return false;
        }
        const auto sent = static_cast<std::size_t>(std::max<ssize_t>(result, 0));
        queue.drop(sent);
        bytes_sent_ += sent;
        if (sent < offered) return writable_ = false;
    }
    return true;
}

void Connection::lose_output() {
    if (!socket_ || std::exchange(output_state_, Output::lost) == Output::lost) return;
    output_.clear();
    handler_->on_output_lost();
}

}  // namespace gatehouse::net
