#include "http/server/server.hpp"

#include "http/server/client_connection.hpp"

namespace gatehouse::http {

Server::Server(net::Loop& loop, Application& application) : loop_{loop}, application_{application} {}

Server::~Server() = default;

void Server::serve(FileDescriptor socket, const net::IpAddress& from, ListenerConfig listener_config) {
    connections_.push_back(*new ClientConnection{
        *this, {.address = from, .listener_config = std::move(listener_config)}, std::move(socket)});
}

void Server::drain(const std::function<bool(const Peer&)>& is_chosen) {
    for (ClientConnection& connection : connections_) {
        if (is_chosen(connection.peer())) connection.drain();
    }
}

bool Server::shed_connection(Shed kind) {
    // A connection that has only just come must get the chance to speak.
    const Duration grace = kind == Shed::idle ? 0s : 1s;
    auto& waiting = kind == Shed::idle ? idle_ : slow_;
    const auto oldest =
        std::ranges::find_if(waiting, [](ClientConnection& each) { return each.socket().backlog() == 0; });
    if (oldest == waiting.end() || loop_.now() - oldest->waiting_since() < grace) return false;
    oldest->shed();
    return true;
}

void Server::close_all(Failure why) {
    while (!connections_.empty()) connections_.front().close(why);
}

}  // namespace gatehouse::http
