#include "net/tls/ticket_keys.hpp"

#include <openssl/core_names.h>
#include <openssl/rand.h>

#include <algorithm>
#include <span>
#include <stdexcept>

#include "base/digest.hpp"
#include "base/text/text.hpp"
#include "net/tls/openssl.hpp"

namespace gatehouse::net {
namespace {

constexpr Duration ticket_lifetime = 2h;
constexpr std::size_t keys_kept = 1 + ticket_lifetime / TicketKeys::rotation_period;

}  // namespace

struct TicketKeys::Callback {
    static inline thread_local std::vector<Key> keys;

    enum Answer { failed = -1, no_key = 0, use = 1, use_and_renew = 2 };

    static int run(SSL* ssl, unsigned char* name, unsigned char* iv, EVP_CIPHER_CTX* cipher, EVP_MAC_CTX* mac,
                   int issuing) {
        const auto key = issuing == 1 ? keys.begin() : std::ranges::find_if(keys, [&](const Key& each) {
            return std::equal(each.name.begin(), each.name.end(), name);
        });
        if (key == keys.end()) return no_key;
        if (issuing == 1) {
            std::ranges::copy(key->name, name);
            if (RAND_bytes(iv, EVP_MAX_IV_LENGTH) != 1) return failed;
        }

        // Looking an algorithm up takes a lock, so it is done once.
        static const EVP_CIPHER* const aes = EVP_CIPHER_fetch(nullptr, "AES-256-CBC", nullptr);
        std::array digest = std::to_array("SHA256");
        const std::array parameters{
            OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
            OSSL_PARAM_construct_octet_string(OSSL_MAC_PARAM_KEY, key->mac.data(), key->mac.size()),
            OSSL_PARAM_construct_end()};
        if (EVP_CipherInit_ex2(cipher, aes, key->cipher.data(), iv, issuing, nullptr) != 1) return failed;
        if (EVP_MAC_CTX_set_params(mac, parameters.data()) != 1) return failed;
        // TLS 1.3 clients use a ticket once.
        const bool renew = issuing == 0 && (key != keys.begin() || SSL_version(ssl) == TLS1_3_VERSION);
        return renew ? use_and_renew : use;
    }
};

void TicketKeys::rotate() {
    Key key{};
    if (RAND_priv_bytes(reinterpret_cast<unsigned char*>(&key), sizeof key) != 1) {
        throw std::runtime_error{"no random numbers for TLS: " + openssl::take_error()};
    }
    newest_first_.insert(newest_first_.begin(), key);
    newest_first_.resize(std::min(newest_first_.size(), keys_kept));
}

std::string TicketKeys::to_text() const {
    return to_hex({reinterpret_cast<const char*>(newest_first_.data()), newest_first_.size() * sizeof(Key)});
}

void TicketKeys::restore(std::string_view text) {
    if (text.empty() || text.size() % (2 * sizeof(Key)) != 0) return;
    newest_first_.resize(text.size() / 2 / sizeof(Key));
    auto* const bytes = reinterpret_cast<unsigned char*>(newest_first_.data());
    for (std::size_t index = 0; index < text.size() / 2; ++index)
        bytes[index] = parse_digits<unsigned char>(text.substr(2 * index, 2), 16).value_or(0);
}

void TicketKeys::use_on_this_thread() const {
    Callback::keys = newest_first_;
}

void TicketKeys::enable(ssl_ctx_st* context) {
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_timeout(context, ticket_lifetime / 1s);
    SSL_CTX_set_num_tickets(context, 1);
    SSL_CTX_set_tlsext_ticket_key_evp_cb(context, Callback::run);
}

}  // namespace gatehouse::net
