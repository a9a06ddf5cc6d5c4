#pragma once

#include <memory>

struct ssl_ctx_st;

struct ssl_session_st;

namespace gatehouse::net {

// Resuming checks no certificate and issues a new ticket, which could go on for ever.
bool has_outlived_its_certificate(ssl_session_st* session);

// A context with what both directions share: TLS 1.2 and 1.3, only forward-secret AEAD ciphers, only
// elliptic and hybrid groups, no renegotiation, and no buffers while idle.
std::shared_ptr<ssl_ctx_st> make_tls_context();

}  // namespace gatehouse::net
