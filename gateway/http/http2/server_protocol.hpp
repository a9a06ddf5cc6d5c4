#pragma once

#include <memory>

#include "http/server/client_connection.hpp"

namespace gatehouse::http::http2 {

std::unique_ptr<ServerProtocol> make_server_protocol(ClientConnection& client);

}  // namespace gatehouse::http::http2
