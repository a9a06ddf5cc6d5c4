#include "catch.hpp"
#include "net/tls/openssl.hpp"
#include "net/tls/self_signed.hpp"
#include "net/tls/tls_context.hpp"

namespace gatehouse::net {
namespace {

// Both ends list `group`, as a system's policy might.
bool agree_on(const char* group, SSL_CTX* of_client, SSL_CTX* of_server) {
    const auto certificate = keep_self_signed({"localhost"}, "/nonexistent/test",
                                              [](const auto&...) { return std::optional<Error>{}; });
    const openssl::Owned<SSL> client{SSL_new(of_client)};
    const openssl::Owned<SSL> server{SSL_new(of_server)};
    REQUIRE(certificate->offer_in(server.get()));
    std::array<BIO*, 2> ends{};
    BIO_new_bio_pair(&ends.front(), 0, &ends.back(), 0);
    SSL_set_bio(client.get(), ends.front(), ends.front());
    SSL_set_bio(server.get(), ends.back(), ends.back());
    REQUIRE(SSL_set1_groups_list(client.get(), group) == 1);
    REQUIRE(SSL_set1_groups_list(server.get(), group) == 1);
    for (int round = 0; round < 3; ++round) {
        SSL_connect(client.get());
        SSL_accept(server.get());
    }
    ERR_clear_error();
    return SSL_is_init_finished(server.get()) == 1 && SSL_version(server.get()) == TLS1_3_VERSION;
}

TEST_CASE("a finite-field group is refused in both directions, even where it is listed") {
    const auto ours = make_tls_context();
    const std::shared_ptr<SSL_CTX> theirs{SSL_CTX_new(TLS_method()), SSL_CTX_free};
    CHECK(agree_on("P-256", ours.get(), ours.get()));
    CHECK(agree_on("ffdhe2048", theirs.get(), theirs.get()));
    for (const char* const group : {"ffdhe2048", "ffdhe3072", "ffdhe4096", "ffdhe6144", "ffdhe8192"}) {
        CHECK_FALSE(agree_on(group, theirs.get(), ours.get()));
        CHECK_FALSE(agree_on(group, ours.get(), theirs.get()));
    }
}

}  // namespace
}  // namespace gatehouse::net
