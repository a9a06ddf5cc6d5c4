#include "admin/access.hpp"

#include "catch.hpp"

namespace gatehouse::admin {
namespace {

Credentials sent_from(std::string_view peer, std::string_view name = "accept",
                      std::string_view value = "*/*") {
    http::RequestHead head;
    head.headers.add(name, value);
    return Credentials::of(head, net::IpAddress::parse(peer).value());
}

TEST_CASE("by default the private pages are for loopback alone") {
    for (const char* const peer : {"127.0.0.1", "127.255.0.9", "::1", "::ffff:127.0.0.1"}) {
        CHECK(Access{}.admits(sent_from(peer)));
        CHECK_FALSE(Access{}.admits(sent_from(peer, "Via", "1.1 edge")));
    }
    for (const char* const peer : {"10.0.0.1", "128.0.0.1", "0.0.0.1", "::", "::7f00:1", "fe80::1"}) {
        CHECK_FALSE(Access{}.admits(sent_from(peer)));
        CHECK_FALSE(Access{}.admits(sent_from(peer, "Authorization", "Basic Og==")));
    }
}

TEST_CASE("an allowed network or the password opens the private pages") {
    const Access access{{*net::Network::parse("10.0.0.0/8")}, Sha256::of({"pw"})};
    CHECK(access.admits(sent_from("10.1.2.3")));
    CHECK_FALSE(access.admits(sent_from("10.1.2.3", "X-Forwarded-For", "10.1.2.4")));
    CHECK_FALSE(access.admits(sent_from("127.0.0.1")));
    CHECK(access.admits(sent_from("11.0.0.1", "Authorization", "basic  dTpwdw==")));   // u:pw
    CHECK_FALSE(access.admits(sent_from("11.0.0.1", "Authorization", "Basic cHc=")));  // pw
}

}  // namespace
}  // namespace gatehouse::admin
