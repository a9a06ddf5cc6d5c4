#pragma once

#include <functional>
#include <memory>

#include "base/file_descriptor.hpp"
#include "http/limits.hpp"
#include "http/server/peer.hpp"
#include "http/shares/holding.hpp"
#include "http/stream.hpp"
#include "net/loop/loop.hpp"

namespace gatehouse::http {

class Application {
public:
    // The handler lives until its stream is over.
    virtual RequestHandler& open_exchange(ResponseSink& client, const Peer& peer) = 0;
    virtual void on_connection_closed() = 0;

protected:
    ~Application() = default;
};

class Admission;
class ClientConnection;
struct WaitingConnections;

// The client connections of one worker.
class Server : Pinned {
public:
    // Without `admission`, as for the admin listener, it keeps out of the accounts.
    Server(net::Loop& loop, Application& application, Admission* admission = nullptr);
    ~Server();

    void set_limits(const Limits& limits);
    void serve(FileDescriptor socket, const net::IpAddress& from, ListenerConfig listener_config);

    // Has the chosen connections finish what they have begun, and close.
    void drain(const std::function<bool(const Peer&)>& is_chosen);
    enum class Shed : bool { idle, slow };
    // Closes the connection that has been idle, or that has kept the server waiting, for longest. False if
    // none has for `at_least`.
    bool shed_connection(Shed kind, Duration at_least);
    void list_holdings(Holdings& holdings);
    void close_all(Failure why);

private:
    friend class ClientConnection;

    net::Loop& loop_;
    Application& application_;
    Admission* admission_;
    Limits limits_;
    LinkedList<ClientConnection, WaitingConnections> idle_;
    LinkedList<ClientConnection, WaitingConnections> slow_;
    net::OwningList<ClientConnection> connections_;
};

}  // namespace gatehouse::http
