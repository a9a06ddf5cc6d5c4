#include "net/tls_context.hpp"

#include "net/x509.hpp"

namespace gatehouse::net {

bool has_outlived_its_certificate(SSL_SESSION* session) {
    const X509* const certificate = SSL_SESSION_get0_peer(session);
    return certificate != nullptr && x509::has_expired(*certificate);
}

std::shared_ptr<ssl_ctx_st> make_tls_context() {
    SSL_CTX* const context = SSL_CTX_new(TLS_method());
    if (context == nullptr) throw std::bad_alloc{};
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(context, "ECDHE+AES128+AESGCM:ECDHE+AES256+AESGCM:ECDHE+CHACHA20");
    SSL_CTX_set_ciphersuites(context,
                             "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION |
                                     SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    // Chains are sent as they were given, never completed from a trust store.
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    return {context, SSL_CTX_free};
}

}  // namespace gatehouse::net
