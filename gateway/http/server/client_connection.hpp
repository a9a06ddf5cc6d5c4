#pragma once

#include <memory>
#include <string>

#include "http/server/server.hpp"
#include "http/shares/admission.hpp"
#include "net/tcp/connection.hpp"

namespace gatehouse::http {

// HTTP/1 or HTTP/2, spoken on a ClientConnection. While it is, it handles the socket's events.
class ServerProtocol : public net::Connection::Handler {
public:
    virtual ~ServerProtocol() = default;

    // Tell the client that no new requests are wanted. Does not close the connection within the call.
    virtual void drain() = 0;
    // The time given to ClientConnection::wait() has run out.
    virtual void on_timeout() = 0;
    virtual void abort_streams(Failure why) = 0;
    virtual void list_holdings(Holdings& holdings) = 0;
};

// A connection from a client, before, around and after its protocol:
//   PROXY header --> handshake, or first bytes --> protocol --> lingering --> closed
//
// Closing a socket with unread input makes the kernel reset it, which can destroy a response that the
// client has yet to read. So it lingers: it ends its output and discards input for a short while.
class ClientConnection final : public net::Disposable,
                               public ListLink<WaitingConnections>,
                               Sheddable,
                               net::Connection::Handler {
public:
    // How long a draining connection waits for a request that may already be on its way.
    static constexpr Duration drain_grace = 1s;

    ClientConnection(Server& server, Peer peer, FileDescriptor socket);

    net::Loop& loop() { return server_.loop_; }
    net::Connection& socket() { return socket_; }
    const Peer& peer() const { return peer_; }
    const Limits& limits() const { return server_.limits_; }
    bool is_draining() const { return draining_; }
    // False once it lingers or is closed, after which the protocol does nothing more.
    bool is_serving() const { return phase_ == Phase::serving; }

    RequestHandler& open_exchange(ResponseSink& stream) {
        return server_.application_.open_exchange(stream, peer_);
    }

    void note_streams(std::size_t count) { peer_.streams = count; }
    // Whether there is room for another of those, when it has many.
    bool admits_stream() {
        return server_.admission_ == nullptr || server_.admission_->admits_stream(peer_.address);
    }
    // For HTTP/1. It counts as a tunnel until it closes or says otherwise.
    [[nodiscard]] bool begin_tunnel();
    void note_open_tunnel();
    void end_tunnel();
    // With `max_connections_per_client`, once its address is known. False if it is one too many.
    bool count_for_its_client(std::optional<std::size_t> most);
    void list_holdings(Holdings& holdings);

    // What the connection is waiting for decides its timeout, and whether it may be shed.
    void wait(Duration timeout);
    void wait_for_next_request();
    void stop_waiting();
    TimePoint waiting_since() const { return waiting_since_; }

    void drain();
    // Ends it as a timeout would, but gives its descriptor back within the turn.
    void close_to_make_room();
    // However it ends from now on, the client sees an error. Only that shows a cut in a body that nothing
    // frames.
    void end_with_reset() { ends_with_reset_ = true; }
    // Both abort whatever streams are still open, with `why`.
    void linger(Failure why = Failure::client_closed);
    void close(Failure why = Failure::client_closed);

private:
    enum class Phase : std::uint8_t { proxy_header, opening, serving, flushing, lingering, closed };

    void shed(Failure why) override { close(why); }
    void on_established() override;
    void on_data(std::string_view bytes) override;
    void on_input_end(bool clean) override;
    void on_output_lost() override { close(); }
    void on_drained() override;
    void on_timeout();

    void start_protocol(Version version);
    void read_proxy_header(std::string_view bytes);
    void choose_plain_protocol(std::string_view bytes);
    void wait_in(LinkedList<ClientConnection, WaitingConnections>& list, Duration timeout);

    Server& server_;
    Peer peer_;
    net::Connection socket_;
    net::Timer timer_;
    std::unique_ptr<ServerProtocol> protocol_;
    std::string first_bytes_;
    std::uint64_t sent_when_timer_started_ = 0;
    TimePoint waiting_since_;
    TimePoint linger_deadline_;
    Phase phase_ = Phase::opening;
    bool draining_ = false;
    bool ends_with_reset_ = false;
    bool is_counted_ = false;
    bool is_tunnel_ = false;
    bool tunnel_needs_room_ = false;
    net::Task close_{[this] {
        socket_.flush_now();
        close(Failure::overloaded);
    }};
};

}  // namespace gatehouse::http
