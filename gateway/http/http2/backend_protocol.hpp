#pragma once

#include <memory>

#include "http/client/backend_connection.hpp"

namespace gatehouse::http::http2 {

// Speaks HTTP/2 to a backend, with as many streams at once as the backend allows.
std::unique_ptr<BackendConnection> make_backend_connection(BackendConnection::Home home,
                                                           const Origin& origin);

}  // namespace gatehouse::http::http2
