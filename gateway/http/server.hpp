#pragma once

#include <functional>
#include <memory>

#include "base/file_descriptor.hpp"
#include "http/limits.hpp"
#include "http/peer.hpp"
#include "http/stream.hpp"
#include "net/loop.hpp"

namespace gatehouse::net {
class TlsServer;
}

namespace gatehouse::http {

// The server's side of a stream from a client.
class RequestHandler : public RequestSink {
public:
    // The request's body turned out to be malformed. The handler answers if it still can, and aborts.
    virtual void reject(Failure why) = 0;

protected:
    ~RequestHandler() = default;
};

class Application {
public:
    // The handler lives until its stream is over.
    virtual RequestHandler& open_exchange(ResponseSink& client, const Peer& peer) = 0;
    virtual void on_connection_closed() = 0;

protected:
    ~Application() = default;
};

class ClientConnection;
struct IdleConnections;

// The client connections of one worker.
class Server : Pinned {
public:
    Server(net::Loop& loop, Application& application);
    ~Server();

    void set_limits(const Limits& limits) { limits_ = limits; }
    // `tls` is null for a plain connection.
    void serve(FileDescriptor socket, const Peer& peer, const net::TlsServer* tls);

    // Has the chosen connections finish what they have begun, and close.
    void drain(const std::function<bool(const Peer&)>& is_chosen);
    // Closes the connection that has been idle longest. False if none is.
    bool shed_idle_connection();
    void close_all(Failure why);

private:
    friend class ClientConnection;

    net::Loop& loop_;
    Application& application_;
    Limits limits_;
    LinkedList<ClientConnection, IdleConnections> idle_;
    net::OwningList<ClientConnection> connections_;
};

}  // namespace gatehouse::http
