#pragma once

#include <memory>
#include <string_view>

#include "base/file_descriptor.hpp"
#include "base/memory/byte_queue.hpp"
#include "net/loop/loop.hpp"
#include "net/loop/receiver.hpp"
#include "net/tcp/low_water_mark.hpp"

namespace gatehouse::net {

class TlsSession;

// A byte stream over TCP, with or without TLS, on one loop.
//
// Input is pushed to the handler from a pooled buffer. Output is queued, and a deferred task sends it in one
// write. No method calls the handler, and nothing calls it after close(). The handler may close the
// connection, but must not destroy it: see Loop::dispose.
//
// On a loop with io_uring, small messages come and go through that. Bulk is still read and written directly,
// in larger pieces and into buffers that can be handed on.
class Connection final : Receiver {
public:
    class Handler {
    public:
        // The TLS handshake is done. Plain connections are established from the start.
        virtual void on_established() {}
        virtual void on_data(std::string_view bytes) = 0;
        // No more input. It is `clean` if the peer ended it on purpose, so that nothing can be missing.
        virtual void on_input_end(bool clean) = 0;
        // The peer is gone and output is discarded. What it had sent before may still be read.
        virtual void on_output_lost() = 0;
        // Everything queued has been handed to the kernel.
        virtual void on_drained() = 0;

    protected:
        ~Handler() = default;
    };

    // Above this much queued output, whoever produces it should wait for on_drained().
    static constexpr std::size_t high_water = 32768;

    Connection(Loop& loop, Handler& handler);
    ~Connection();

    // Takes a connected socket. Output may be queued before this.
    void open(FileDescriptor socket, std::unique_ptr<TlsSession> tls);
    // From within on_data(): what follows is TLS, beginning with `rest`.
    void start_tls(std::unique_ptr<TlsSession> tls, std::string_view rest);
    // From within on_data(): a part of the input, as a chunk that can be kept.
    static Chunk chunk_of(std::string_view input);
    // From within on_data(): the peer has declared that this much follows, so it may be gathered into large
    // reads. That delays it by a few milliseconds at most, and its end not at all.
    void expect_input(std::uint64_t size) { expected_input_ = size; }
    void set_handler(Handler& handler) { handler_ = &handler; }
    const TlsSession* tls() const { return tls_.get(); }
    bool has_tls_failed() const;

    ByteQueue& output() {
        loop_.defer(flush_);
        return output_;
    }
    std::size_t backlog() const;
    bool is_congested() const { return backlog() > high_water; }
    // For a producer that has its bytes already, and so saves no memory by waiting.
    bool has_room_for_bulk() const;
    // Grows whenever bytes reach the kernel.
    std::uint64_t bytes_sent() const { return sender_.bytes_sent(); }

    // It asks the kernel, whose buffer hides a slow reader's progress for many seconds.
    TimePoint last_sent_at() const;
    // How many of the last bytes had not reached the peer when it ended its output in order. A reset does
    // not tell, so then none.
    std::uint64_t bytes_sent_too_late() const;

    bool has_lost_output() const { return output_state_ == Output::lost; }

    void pause_input() { input_paused_ = true; }
    void resume_input();
    bool has_input_ended() const { return input_ended_; }

    // Ends the output once it is all sent, and then calls on_drained().
    void end_output();
    void close();
    // Sends first what can be sent at once.
    void flush_now();
    // Tells a TLS peer first, if that can be done at once.
    void close_with_notice();
    // Closes so that the peer sees an error, not an end.
    void reset();

private:
    void on_ready(Watch::Events events);
    void on_received(std::string_view bytes) override;
    void on_nothing_received(int error) override;
    void read_in_its_turn();
    bool is_in_handshake() const;
    void continue_handshake();
    void read();
    std::size_t next_read_size() const;
    std::size_t read_socket(std::span<char> room);
    std::size_t take_early_input(std::span<char> room);
    void gather_expected_input(std::size_t last_read);
    void wait_for_input(bool needs_direct_reads);
    void deliver(ReadBuffer& buffer);
    void decrypt(std::string_view ciphertext);
    void end_input(bool clean);
    enum class When : bool { with_others, now };
    void flush(When when);
    bool write(ByteQueue& queue, When when);
    void lose_output();

    Loop& loop_;
    Handler* handler_;
    FileDescriptor socket_;
    Watch watch_{loop_, [this](Watch::Events events) { on_ready(events); }};
    Task read_more_{[this] { read_in_its_turn(); }};
    Task read_bulk_{[this] { read(); }};
    Task handshake_step_{[this] { continue_handshake(); }};
    Task flush_{[this] { flush(When::with_others); }};
    std::unique_ptr<TlsSession> tls_;
    ByteQueue output_;
    Sender sender_{flush_};
    ByteQueue early_input_;  // What has come during a pause, or for a handshake that waits its turn.

    std::uint64_t expected_input_ = 0;
    LowWaterMark input_mark_{loop_.timers(), socket_};

    enum class Output : std::uint8_t { open, ending, ended, lost };
    Output output_state_ = Output::open;
    std::uint8_t direct_reads_left_ = 0;
    bool readable_ = false;
    bool peer_closed_ = false;
    bool input_paused_ = false;
    bool input_ended_ = false;
    bool is_broken_ = false;
};

}  // namespace gatehouse::net
