#pragma once

#include <memory>

struct ssl_ctx_st;

namespace gatehouse::net {

// A context with what both directions share: TLS 1.2 and 1.3, only forward-secret AEAD ciphers, no
// renegotiation, and no buffers while idle.
std::shared_ptr<ssl_ctx_st> make_tls_context();

}  // namespace gatehouse::net
