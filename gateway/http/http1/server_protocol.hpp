#pragma once

#include <memory>

#include "http/server/client_connection.hpp"

namespace gatehouse::http::http1 {

// Serves HTTP/1.1 and 1.0: one stream at a time, with pipelined requests waiting their turn.
std::unique_ptr<ServerProtocol> make_server_protocol(ClientConnection& client);

}  // namespace gatehouse::http::http1
