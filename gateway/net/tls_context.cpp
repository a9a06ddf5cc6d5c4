#include "net/tls_context.hpp"

#include "net/x509.hpp"

namespace gatehouse::net {
namespace {

// OpenSSL's defaults without the finite-field groups, with which a peer could make each handshake cost many
// times as much. Release 3.5 brought the hybrid group, and the marks for key shares and equal preference.
void choose_groups(SSL_CTX* context) {
    constexpr unsigned long release_3_5 = 0x30500000;
    const char* const groups = OpenSSL_version_num() >= release_3_5
                                   ? "?*X25519MLKEM768/?*X25519:?P-256/?X448:?P-384:?P-521"
                                   : "X25519:P-256:X448:P-384:P-521";
    if (SSL_CTX_set1_groups_list(context, groups) == 1) return;
    // A FIPS provider may have only these.
    SSL_CTX_set1_groups_list(context, "P-256:P-384:P-521");
    ERR_clear_error();
}

}  // namespace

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
    choose_groups(context);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION |
                                     SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    // Chains are sent as they were given, never completed from a trust store.
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    return {context, SSL_CTX_free};
}

}  // namespace gatehouse::net
