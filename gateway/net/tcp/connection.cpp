#include "net/tcp/connection.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "net/tcp/socket.hpp"
#include "net/tls/tls_session.hpp"

namespace gatehouse::net {
namespace {

constexpr std::size_t usual_read = ReadBuffer::usual_size - TlsSession::max_record;
constexpr std::size_t large_read = ReadBuffer::large_size - TlsSession::max_record;
// After bulk, it takes this many before the receiver is used again, since each change is a system call.
constexpr std::uint8_t small_reads_in_a_row = 3;

constinit thread_local ReadBuffer* buffer_being_delivered = nullptr;

bool is_bulk(std::size_t read) {
    return read >= Receiver::buffer_size;
}

}  // namespace

Connection::Connection(Loop& loop, Handler& handler) : loop_{loop}, handler_{&handler} {}

Connection::~Connection() = default;

void Connection::open(FileDescriptor socket, std::unique_ptr<TlsSession> tls) {
    socket_ = std::move(socket);
    tls_ = std::move(tls);
    if (watch_.start_on_edges(socket_.get(), loop_.receive_ring() == nullptr)) {
        wait_for_input(false);
    } else {
        // A socket that cannot be watched is made to fail like any other.
        ::shutdown(socket_.get(), SHUT_RDWR);
        readable_ = peer_closed_ = true;
        resume_input();
    }
    if (backlog() > 0) loop_.defer(flush_);
}

void Connection::start_tls(std::unique_ptr<TlsSession> tls, std::string_view rest) {
    tls_ = std::move(tls);
    early_input_.append(rest);
    read_in_its_turn();
}

Chunk Connection::chunk_of(std::string_view input) {
    ReadBuffer* const buffer = buffer_being_delivered;
    const bool is_within = buffer != nullptr && std::less_equal{}(buffer->bytes.data(), input.data()) &&
                           std::less{}(input.data(), buffer->bytes.data() + buffer->filled);
    return {input, is_within ? buffer : nullptr};
}

bool Connection::has_tls_failed() const {
    return tls_ && !tls_->error().empty();
}

std::size_t Connection::backlog() const {
    return output_.size() + (tls_ ? tls_->wire().size() : 0);
}

bool Connection::has_room_for_bulk() const {
    return !is_congested() ||
           (backlog() < large_read && !sender_.is_socket_full() && ByteQueue::thread_holds_little());
}

TimePoint Connection::last_sent_at() const {
    return loop_.now() - time_since_data_was_sent(socket_);
}

// The segment that ended the peer's output acknowledged all that it had received.
std::uint64_t Connection::bytes_sent_too_late() const {
    int unacknowledged = 0;
    if (input_ended_ && !is_broken_) ::ioctl(socket_.get(), SIOCOUTQ, &unacknowledged);
    return static_cast<std::uint64_t>(unacknowledged);
}

void Connection::resume_input() {
    input_paused_ = false;
    if (readable_ || !early_input_.empty()) loop_.yield(read_more_);
}

void Connection::end_output() {
    if (output_state_ == Output::open) output_state_ = Output::ending;
    loop_.defer(flush_);
}

void Connection::close() {
    watch_.stop();
    Receiver::stop();
    sender_.unlink();
    socket_ = {};
    output_.clear();
}

void Connection::flush_now() {
    flush(When::now);
}

void Connection::close_with_notice() {
    if (socket_ && tls_ && tls_->is_established() && output_state_ == Output::open && backlog() == 0) {
        output_state_ = Output::lost;  // So that a failure to write is not reported.
        tls_->send_close_notify();
        write(tls_->wire(), When::now);
    }
    close();
}

void Connection::reset() {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    if (socket_) ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    close();
}

void Connection::on_ready(Watch::Events events) {
    readable_ = readable_ || events.readable || events.peer_closed;
    // A receive does not notice a reset that has come together with its last bytes.
    if (events.peer_closed && !std::exchange(peer_closed_, true)) Receiver::finish();
    if (events.writable && sender_.is_socket_full()) {
        sender_.note_room();
        loop_.defer(flush_);
    }
    if (events.failed) lose_output();
    read_in_its_turn();
}

bool Connection::is_in_handshake() const {
    return tls_ && !tls_->is_established();
}

void Connection::continue_handshake() {
    const bool has_given_up = peer_closed_ && bytes_sent() == 0 && loop_.now() - loop_.caught_up_at() > 100ms;
    has_given_up && !input_ended_ ? end_input(false) : read();
}

void Connection::read_in_its_turn() {
    if (is_in_handshake()) return loop_.defer_handshake(handshake_step_, bytes_sent() > 0);
    expected_input_ > high_water ? loop_.defer_bulk(read_bulk_) : read();
}

void Connection::on_received(std::string_view bytes) {
    if (input_ended_) return;
    if (input_mark_.is_raised()) input_mark_.set(0);
    const bool must_wait = input_paused_ || !early_input_.empty();
    if (!Receiver::is_running()) wait_for_input(must_wait || is_bulk(bytes.size()));
    if (must_wait || is_in_handshake()) {
        early_input_.append(bytes);
        if (!must_wait) read_in_its_turn();
        return;
    }
    expected_input_ = 0;
    tls_ ? decrypt(bytes) : handler_->on_data(bytes);
}

void Connection::on_nothing_received(int error) {
    readable_ = true;
    direct_reads_left_ = small_reads_in_a_row;
    is_broken_ = is_broken_ || error != 0;
    if (error != 0) lose_output();
    is_in_handshake() ? read_in_its_turn() : read();
}

void Connection::wait_for_input(bool needs_direct_reads) {
    if (loop_.receive_ring() == nullptr) return;
    if (direct_reads_left_ > 0) --direct_reads_left_;
    if (needs_direct_reads || peer_closed_) direct_reads_left_ = small_reads_in_a_row;
    watch_.want_input(direct_reads_left_ > 0);
    if (direct_reads_left_ == 0) Receiver::start(*loop_.receive_ring(), socket_.get());
}

// One read for each turn, so that a fast sender cannot starve the others.
void Connection::read() {
    if (!socket_ || input_paused_ || input_ended_) return;
    if (early_input_.empty() && (!readable_ || Receiver::is_running())) return;

    const std::size_t wanted = next_read_size();
    const auto buffer = ReadBuffer::with_room_for(wanted + TlsSession::max_record);
    const std::span<char> room = buffer->bytes.first(wanted);
    buffer->filled = early_input_.empty() ? read_socket(room) : take_early_input(room);
    if (buffer->filled == 0) return;
    if (readable_ || !early_input_.empty()) loop_.yield(read_more_);
    expected_input_ = 0;
    tls_ ? decrypt({room.data(), buffer->filled}) : deliver(*buffer);
    gather_expected_input(buffer->filled);
}

std::size_t Connection::next_read_size() const {
    if (expected_input_ <= usual_read || !ByteQueue::thread_holds_little()) return usual_read;
    // With room for what frames it, and not for much of what may follow.
    return std::min<std::uint64_t>(expected_input_, large_read - Receiver::buffer_size) +
           Receiver::buffer_size;
}

// Zero if there is nothing, for now or for good.
std::size_t Connection::read_socket(std::span<char> room) {
    const ssize_t result = ::recv(socket_.get(), room.data(), room.size(), 0);
    if (result == 0 || (result < 0 && errno != EAGAIN)) {
        is_broken_ = is_broken_ || result < 0;
        if (result < 0) lose_output();
        end_input(!tls_ && output_state_ != Output::lost);
        return 0;
    }
    const auto size = static_cast<std::size_t>(std::max<ssize_t>(result, 0));
    readable_ = size == room.size() || (peer_closed_ && size > 0);
    if (size == room.size()) direct_reads_left_ = small_reads_in_a_row;
    if (!readable_) wait_for_input(is_bulk(size));
    return size;
}

// All at once, so that the handler sees what follows the end of a message.
std::size_t Connection::take_early_input(std::span<char> room) {
    static_assert(Receiver::limit + Receiver::buffer_size <= usual_read);
    const std::size_t size = early_input_.copy_to(room);
    early_input_.drop(size);
    return size;
}

// A peer that keeps ahead needs no mark, and one that trickles would only wait for the timer.
void Connection::gather_expected_input(std::size_t last_read) {
    if (readable_ && !input_mark_.is_raised()) return;
    // TLS may hold a part of it already.
    const std::uint64_t held = tls_ ? TlsSession::max_record : 0;
    const bool is_worth_it = is_bulk(last_read) && expected_input_ >= high_water + held;
    input_mark_.set(is_worth_it ? std::min<std::uint64_t>(expected_input_ - held, large_read) : 0);
}

void Connection::deliver(ReadBuffer& buffer) {
    ReadBuffer* const outer = std::exchange(buffer_being_delivered, &buffer);
    handler_->on_data({buffer.bytes.data(), buffer.filled});
    buffer_being_delivered = outer;
}

void Connection::decrypt(std::string_view ciphertext) {
    const bool was_established = tls_->is_established();
    const auto plaintext = ReadBuffer::with_room_for(ciphertext.size() + TlsSession::max_record);
    const auto [size, status] = tls_->receive(ciphertext, plaintext->bytes);
    if (status == TlsSession::Status::failed) {
        write(tls_->wire(), When::now);  // The alert that says why.
        lose_output();
        return end_input(false);
    }

    plaintext->filled = size;
    if (backlog() > 0) loop_.defer(flush_);
    if (!was_established && tls_->is_established()) handler_->on_established();
    if (socket_ && size > 0) deliver(*plaintext);
    if (status == TlsSession::Status::closed) end_input(true);
}

void Connection::end_input(bool clean) {
    input_ended_ = true;
    if (socket_) handler_->on_input_end(clean);
}

void Connection::flush(When when) {
    if (!socket_) return;
    if (output_state_ == Output::lost || output_state_ == Output::ended) output_.clear();
    if (output_state_ == Output::lost || sender_.is_socket_full()) return;

    if (tls_) {
        // Nothing more is encrypted until what was encrypted before has left.
        if (!write(tls_->wire(), when) || !tls_->is_established()) return;
        if (!tls_->send(output_)) return lose_output();
        if (output_state_ == Output::ending) tls_->send_close_notify();
    }
    if (!write(tls_ ? tls_->wire() : output_, when)) return;

    if (output_state_ == Output::ending) {
        ::shutdown(socket_.get(), SHUT_WR);
        output_state_ = Output::ended;
    }
    handler_->on_drained();
}

// True once `queue` is empty. Otherwise a flush follows when more can be done.
[[gnu::always_inline]] inline bool Connection::write(ByteQueue& queue, When when) {
    if (queue.empty()) return true;
    if (sender_.error() == 0) {
        sender_.prepare(socket_.get(), queue);
        if (when == When::now || queue.size() > high_water) {
            sender_.send_now();
        } else {
            loop_.send(sender_);
        }
    }
    if (sender_.error() == 0) return queue.empty();
    is_broken_ = is_broken_ || sender_.error() != EPIPE;  // Which follows an orderly end.
    lose_output();
    return false;
}

void Connection::lose_output() {
    if (!socket_ || std::exchange(output_state_, Output::lost) == Output::lost) return;
    sender_.unlink();
    output_.clear();
    handler_->on_output_lost();
}

}  // namespace gatehouse::net
