#include "http/server/server.hpp"

#include "http/server/client_connection.hpp"

namespace gatehouse::http {

Server::Server(net::Loop& loop, Application& application, Admission* admission)
    : loop_{loop}, application_{application}, admission_{admission} {}

Server::~Server() = default;

void Server::serve(FileDescriptor socket, const net::IpAddress& from, ListenerConfig listener_config) {
    connections_.push_back(*new ClientConnection{
        *this, {.address = from, .listener_config = std::move(listener_config)}, std::move(socket)});
    if (!connections_.back().count_for_its_client(limits_.max_connections_per_client))
        connections_.back().close();
}

void Server::set_limits(const Limits& limits) {
    limits_ = limits;
    if (!limits.max_connections_per_client) return;
    // Those that it has already stay, and count.
    for (ClientConnection& connection : connections_) connection.count_for_its_client(SIZE_MAX);
}

void Server::list_holdings(Holdings& holdings) {
    for (ClientConnection& connection : connections_) connection.list_holdings(holdings);
}

void Server::drain(const std::function<bool(const Peer&)>& is_chosen) {
    for (ClientConnection& connection : connections_) {
        if (is_chosen(connection.peer())) connection.drain();
    }
}

bool Server::shed_connection(Shed kind, Duration at_least) {
    auto& waiting = kind == Shed::idle ? idle_ : slow_;
    const auto oldest =
        std::ranges::find_if(waiting, [](ClientConnection& each) { return each.socket().backlog() == 0; });
    if (oldest == waiting.end() || loop_.now() - oldest->waiting_since() < at_least) return false;
    oldest->close_to_make_room();
    return true;
}

void Server::close_all(Failure why) {
    while (!connections_.empty()) connections_.front().close(why);
}

}  // namespace gatehouse::http
