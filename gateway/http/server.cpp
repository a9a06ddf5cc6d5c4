#include "http/server.hpp"

#include "http/client_connection.hpp"
#include "net/tls_server.hpp"

namespace gatehouse::http {

Server::Server(net::Loop& loop, Application& application) : loop_{loop}, application_{application} {}

Server::~Server() = default;

void Server::serve(FileDescriptor socket, const Peer& peer, const net::TlsServer* tls) {
    connections_.push_back(
        *new ClientConnection{*this, peer, std::move(socket), tls == nullptr ? nullptr : tls->accept()});
}

void Server::drain(const std::function<bool(const Peer&)>& is_chosen) {
    for (ClientConnection& connection : connections_) {
        if (is_chosen(connection.peer())) connection.drain();
    }
}

bool Server::shed_idle_connection() {
    const auto oldest =
        std::ranges::find_if(idle_, [](ClientConnection& idle) { return idle.socket().backlog() == 0; });
    if (oldest == idle_.end()) return false;
    oldest->close(Failure::overloaded);
    return true;
}

void Server::close_all(Failure why) {
    while (!connections_.empty()) connections_.front().close(why);
}

}  // namespace gatehouse::http
