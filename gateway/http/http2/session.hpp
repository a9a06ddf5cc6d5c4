#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/failure.hpp"
#include "base/memory/buffered.hpp"
#include "http/http2/flood_guard.hpp"
#include "http/http2/frame_scanner.hpp"
#include "http/http2/memory.hpp"
#include "net/tcp/connection.hpp"

namespace gatehouse::http::http2 {

class Stream;

// An nghttp2 session on a connection, in either role. It owns the streams, hands them their frames, and
// gathers all that a turn produces into one write.
//
// Back-pressure works through each stream's window alone, so a stalled stream
// never holds up another, and memory is bounded by streams times window.
class Session : Pinned {
public:
    enum class Role : bool { client, server };
    // A window that is never in the way, yet leaves room for a change in SETTINGS.
    static constexpr std::int32_t open_window = 1 << 30;

    class Owner {
    public:
        // The peer has begun a stream. Null refuses it.
        virtual Stream* on_new_stream(std::int32_t id) = 0;
        virtual void on_stream_gone() = 0;
        virtual void on_settings() {}
        virtual void on_goaway(std::uint32_t /*error*/) {}
        // Nothing more will be read or written. The last frames are in the socket's queue.
        virtual void on_session_end() = 0;

    protected:
        ~Owner() = default;
    };

    struct Settings {
        std::uint32_t max_streams;
        std::uint32_t stream_window;
        std::size_t max_head_size;
    };

    Session(net::Loop& loop, net::Connection& socket, Owner& owner, Role role, Settings settings);
    ~Session();

    // Once the turn has had many requests, it takes one, keeps the rest for later, and pauses the socket
    // meanwhile.
    void receive(std::string_view bytes);
    void on_drained();

    // Sends a frame that the peer must answer.
    void ask_for_a_sign_of_life();
    // A graceful stop is these two, a round trip or more apart.
    void announce_shutdown();
    void stop_taking_streams();
    // Says goodbye, and ends the session without waiting for streams.
    void terminate();
    // After this the session does nothing more.
    void abort_streams(Failure why);

    std::size_t stream_count() const { return stream_count_; }
    // Oldest first. They stay valid to the end of the turn, whatever is done to them.
    std::vector<Stream*> streams();

    bool have_all_final_heads() const;
    bool can_open_streams() const;
    std::uint32_t peer_stream_limit() const;
    bool peer_takes_websockets() const;
    // Whether it is ending because the peer broke the protocol.
    bool has_faulted_peer() const { return has_faulted_peer_; }

private:
    friend class Stream;
    struct Callbacks;

    void flush_soon() { loop_.defer(flush_); }
    void receive_some(std::string_view& bytes, int max_heads);
    std::optional<std::uint32_t> parse_some(std::string_view& bytes, int max_heads);
    void postpone(std::string_view bytes);
    void receive_postponed();
    void flush();
    void end_with(std::uint32_t error);
    void end();
    void release_idle_memory();

    net::Loop& loop_;
    net::Connection& socket_;
    Owner& owner_;
    SessionMemory memory_;
    nghttp2_session* native_ = nullptr;
    net::OwningList<Stream> streams_;
    std::size_t stream_count_ = 0;
    net::Task flush_{[this] { flush(); }};
    net::Timer idle_timer_{loop_.timers(), [this] { release_idle_memory(); }};
    std::string postponed_;
    BufferCharge postponed_charge_;
    net::Task receive_postponed_{[this] { receive_postponed(); }};
    FrameScanner scanner_;
    FloodGuard guard_;
    Stream* receiving_fields_ = nullptr;
    std::size_t max_block_size_;
    std::size_t block_size_ = 0;
    Role role_;
    bool has_faulted_peer_ = false;
    bool ended_ = false;
};

}  // namespace gatehouse::http::http2
