#include "net/tls/tls_context.hpp"

#include <algorithm>
#include <array>

#include "net/tls/x509.hpp"

namespace gatehouse::net {
namespace {

// With a finite-field group, a peer could make each handshake cost many times as much. They are vetoed, since
// a list of groups would replace the system's policy, and the hybrid groups that newer releases prefer.
void refuse_finite_field_groups(SSL_CTX* context) {
    static const auto usual_check = SSL_CTX_get_security_callback(context);
    SSL_CTX_set_security_callback(context, [](const SSL* ssl, const SSL_CTX* owner, int operation, int bits,
                                              int nid, void* subject, void* data) {
        constexpr std::array groups{NID_ffdhe2048, NID_ffdhe3072, NID_ffdhe4096, NID_ffdhe6144,
                                    NID_ffdhe8192};
        const bool is_about_group = (operation & SSL_SECOP_OTHER_TYPE) == SSL_SECOP_OTHER_CURVE;
        if (is_about_group && std::ranges::count(groups, nid) > 0) return 0;
        return usual_check(ssl, owner, operation, bits, nid, subject, data);
    });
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
    refuse_finite_field_groups(context);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION |
                                     SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    // Chains are sent as they were given, never completed from a trust store.
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    return {context, SSL_CTX_free};
}

}  // namespace gatehouse::net
