#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "base/failure.hpp"
#include "net/connection.hpp"

struct nghttp2_session;

namespace gatehouse::http::http2 {

class Stream;

// An nghttp2 session on a connection, in either role. It owns the streams, hands them their frames, and
// gathers all that a turn produces into one write.
//
// The socket is always read. Back-pressure works through each stream's window alone, so a stalled stream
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

    void receive(std::string_view bytes);
    void on_drained();

    // A graceful stop is these two, a round trip or more apart.
    void announce_shutdown();
    void stop_taking_streams();
    // Says goodbye, and ends the session without waiting for streams.
    void terminate();
    // After this the session does nothing more.
    void abort_streams(Failure why);

    std::size_t stream_count() const { return stream_count_; }

private:
    friend class Stream;
    struct Callbacks;

    void flush_soon() { loop_.defer(flush_); }
    void flush();
    void end();

    net::Loop& loop_;
    net::Connection& socket_;
    Owner& owner_;
    nghttp2_session* native_ = nullptr;
    net::OwningList<Stream> streams_;
    std::size_t stream_count_ = 0;
    net::Task flush_{[this] { flush(); }};
    bool ended_ = false;
};

}  // namespace gatehouse::http::http2
