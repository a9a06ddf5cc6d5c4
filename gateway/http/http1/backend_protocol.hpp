#pragma once

#include <memory>

#include "http/client/backend_connection.hpp"

namespace gatehouse::http::http1 {

// Speaks HTTP/1.1 to a backend, one stream at a time. The connection is reused only after both messages
// ended exactly where their framing said.
std::unique_ptr<BackendConnection> make_backend_connection(BackendConnection::Home home,
                                                           const Origin& origin);

}  // namespace gatehouse::http::http1
