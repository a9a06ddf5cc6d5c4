#include "net/tls/tls_session.hpp"

#include "catch.hpp"
#include "net/tls/openssl.hpp"
#include "net/tls/self_signed.hpp"
#include "net/tls/tls_client.hpp"
#include "net/tls/tls_server.hpp"

namespace gatehouse::net {
namespace {

// Returns the plaintext.
std::string carry(TlsSession& from, TlsSession& to) {
    std::string ciphertext(from.wire().size(), 0);
    from.wire().drop(from.wire().copy_to(ciphertext));
    std::string plaintext(ciphertext.size() + TlsSession::max_record, 0);
    const auto [size, status] = to.receive(ciphertext, plaintext);
    REQUIRE(status == TlsSession::Status::open);
    return plaintext.substr(0, size);
}

bool holds_a_half_of_the_key_exchange(const TlsSession& session) {
    return std::ranges::any_of(std::array{SSL_CTRL_GET_TMP_KEY, SSL_CTRL_GET_PEER_TMP_KEY}, [&](int half) {
        EVP_PKEY* key = nullptr;
        SSL_ctrl(session.native(), half, 0, static_cast<void*>(&key));
        return key != nullptr && EVP_PKEY_get0_provider(openssl::Owned<EVP_PKEY>{key}.get()) != nullptr;
    });
}

TEST_CASE("an established session has let go of its key exchange, and can still update its keys") {
    const auto certificate = keep_self_signed({"localhost"}, "/nonexistent/test",
                                              [](const auto&...) { return std::optional<Error>{}; });
    const auto server = (*TlsServer::make({.certificates = {*certificate}}))->accept();
    const TlsClient settings{{.verify = false}};
    TlsClient::Resumption resumption;
    const auto client = settings.connect("localhost", "", resumption);
    CHECK(holds_a_half_of_the_key_exchange(*client));
    for (int round = 0; round < 3; ++round) {
        carry(*client, *server);
        carry(*server, *client);
    }

    for (const auto& [from, to] : {std::pair{client.get(), server.get()}, {server.get(), client.get()}}) {
        CHECK_FALSE(holds_a_half_of_the_key_exchange(*from));
        REQUIRE(SSL_key_update(from->native(), SSL_KEY_UPDATE_NOT_REQUESTED) == 1);
        ByteQueue message;
        message.append("hello");
        REQUIRE(from->send(message));
        CHECK(carry(*from, *to) == "hello");
    }
}

}  // namespace
}  // namespace gatehouse::net
