#include "net/tls/tls_session.hpp"

#include "net/tls/openssl.hpp"

namespace gatehouse::net {
namespace {

// A record costs more than a copy, so short runs are gathered into a full one.
std::string_view next_records(const ByteQueue& plaintext) {
    constexpr std::size_t full = TlsSession::max_record;
    const std::string_view front = plaintext.front();
    if (front.size() == plaintext.size()) return front;
    if (front.size() >= full) return front.substr(0, front.size() - front.size() % full);

    thread_local std::array<char, full> gathered;
    return {gathered.data(), plaintext.copy_to(gathered)};
}

// OpenSSL keeps both halves of the key exchange until the connection ends, and they take kilobytes. Without
// renegotiation nothing reads them again. Giving a key a type empties it.
void forget_key_exchange(SSL* ssl) {
    for (const int half : {SSL_CTRL_GET_TMP_KEY, SSL_CTRL_GET_PEER_TMP_KEY}) {
        EVP_PKEY* key = nullptr;
        if (SSL_ctrl(ssl, half, 0, static_cast<void*>(&key)) != 1) continue;
        if (EVP_PKEY_set_type(key, EVP_PKEY_X25519) != 1) ERR_clear_error();
        EVP_PKEY_free(key);
    }
}

}  // namespace

// OpenSSL's view of the network: it reads what receive() was given, and its writes never block.
struct TlsSession::Bio {
    static TlsSession& session_of(BIO* bio) { return *static_cast<TlsSession*>(BIO_get_data(bio)); }

    static int read(BIO* bio, char* out, std::size_t wanted, std::size_t* size) {
        std::string_view& unread = session_of(bio).unread_;
        *size = unread.copy(out, wanted);
        unread.remove_prefix(*size);
        BIO_clear_retry_flags(bio);
        if (*size == 0) BIO_set_retry_read(bio);
        return *size == 0 ? 0 : 1;
    }

    static int write(BIO* bio, const char* bytes, std::size_t size, std::size_t* written) {
        session_of(bio).wire_.append(std::string_view{bytes, size});
        *written = size;
        return 1;
    }

    static long control(BIO* /*bio*/, int command, long /*number*/, void* /*pointer*/) {
        return command == BIO_CTRL_FLUSH ? 1 : 0;
    }

    static BIO* make(TlsSession& session) {
        static const BIO_METHOD* const method = [] {
            BIO_METHOD* const made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "gatehouse");
            BIO_meth_set_read_ex(made, read);
            BIO_meth_set_write_ex(made, write);
            BIO_meth_set_ctrl(made, control);
            return made;
        }();
        BIO* const bio = BIO_new(method);
        if (bio == nullptr) throw std::bad_alloc{};
        BIO_set_data(bio, &session);
        BIO_set_init(bio, 1);
        return bio;
    }
};

TlsSession::TlsSession(std::shared_ptr<ssl_ctx_st> context)
    : context_{std::move(context)}, ssl_{SSL_new(context_.get())} {
    if (ssl_ == nullptr) throw std::bad_alloc{};
    BIO* const bio = Bio::make(*this);
    SSL_set_bio(ssl_, bio, bio);
}

TlsSession::~TlsSession() {
    SSL_free(ssl_);
}

TlsSession::Received TlsSession::receive(std::string_view ciphertext, std::span<char> plaintext) {
    // A peer can provoke alerts without end, and need not read them.
    constexpr std::size_t max_provoked_output = 65536;
    const std::size_t output_before = wire_.size();
    unread_ = ciphertext;
    Received received{0, Status::open};
    int result = 1;
    while (result == 1 && !unread_.empty()) {
        std::size_t size = 0;
        result = SSL_read_ex(ssl_, &plaintext[received.size], plaintext.size() - received.size, &size);
        received.size += size;
    }
    unread_ = {};
    if (established_) provoked_output_ += wire_.size() - output_before;
    if (provoked_output_ > max_provoked_output) {
        ERR_clear_error();
        error_ = "the peer keeps provoking alerts";
        return {0, Status::failed};
    }
    const int reason = result == 1 ? SSL_ERROR_WANT_READ : SSL_get_error(ssl_, result);
    if (!established_ && SSL_is_init_finished(ssl_) == 1) {
        established_ = true;
        if (reason == SSL_ERROR_WANT_READ) forget_key_exchange(ssl_);
    }

    if (reason == SSL_ERROR_ZERO_RETURN) {
        received.status = Status::closed;
    } else if (reason != SSL_ERROR_WANT_READ) {
        received.status = Status::failed;
        error_ = openssl::take_error();
        const long verdict = SSL_get_verify_result(ssl_);
        if (verdict != X509_V_OK && !established_)
            error_.append(": ") += X509_verify_cert_error_string(verdict);
    }
    return received;
}

bool TlsSession::send(ByteQueue& plaintext) {
    while (!plaintext.empty()) {
        const std::string_view record = next_records(plaintext);
        std::size_t taken = 0;
        if (SSL_write_ex(ssl_, record.data(), record.size(), &taken) != 1) {
            error_ = openssl::take_error();
            return false;
        }
        plaintext.drop(taken);
    }
    return true;
}

void TlsSession::send_close_notify() {
    if ((SSL_get_shutdown(ssl_) & SSL_SENT_SHUTDOWN) != 0) return;
    if (SSL_shutdown(ssl_) < 0) ERR_clear_error();
}

std::string_view TlsSession::server_name() const {
    const char* const name = SSL_get_servername(ssl_, TLSEXT_NAMETYPE_host_name);
    return name == nullptr ? "" : name;
}

std::string_view TlsSession::protocol() const {
    const unsigned char* name = nullptr;
    unsigned size = 0;
    SSL_get0_alpn_selected(ssl_, &name, &size);
    return {reinterpret_cast<const char*>(name), size};
}

}  // namespace gatehouse::net
