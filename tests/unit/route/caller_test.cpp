#include "route/caller.hpp"

#include "catch.hpp"
#include "http/fields.hpp"

namespace gatehouse::route {
namespace {

// A request for shop:8080 from `address`, where 10.0.0.0/8 is trusted.
struct Arrival {
    Arrival(std::string_view address, http::FieldList fields)
        : peer{net::IpAddress::parse(address).value()},
          head{.authority = "shop:8080", .headers = http::headers_of(fields)},
          caller{take_caller(
              head, peer,
              {{*net::Network::parse("10.0.0.0/8")}, true, true, true, true, true, {"x-forwarded-user"}})} {}

    std::string fields_sent_on() {
        add_forwarding_fields(head.headers, caller, peer, caller.prefix);
        return text_of(head.headers);
    }

    http::Peer peer;
    http::RequestHead head;
    Caller caller;
};

std::string client_behind_proxy(http::FieldList fields) {
    return std::string{Arrival{"10.0.0.1", fields}.caller.address_text};
}

TEST_CASE("what a stranger says about itself is dropped, in every spelling") {
    Arrival arrival{"2001:db8::1",
                    {{"X-Forwarded-For", "10.0.0.2"},
                     {"Forwarded", "for=10.0.0.2"},
                     {"X-Forwarded-Proto", "https"},
                     {"X-Forwarded-User", "root"},
                     {"X_Forwarded_Host", "a"},
                     {"X-Real-IP", "10.0.0.2"},
                     {"A", "1"}}};
    CHECK(arrival.fields_sent_on() ==
          "A: 1|x-forwarded-for: 2001:db8::1|x-forwarded-proto: http|x-forwarded-host: shop:8080|"
          R"(x-forwarded-port: 8080|forwarded: for="[2001:db8::1]";host="shop:8080";proto=http)");
}

TEST_CASE("what a trusted proxy says is believed and carried on") {
    Arrival arrival{"10.0.0.1",
                    {{"X-Forwarded-For", "192.0.2.1"},
                     {"X-Forwarded-Proto", "HTTPS"},
                     {"X-Forwarded-Host", "public"},
                     {"X-Forwarded-Prefix", "/api/"},
                     {"X-Forwarded-User", "me"},
                     {"X_Forwarded_User", "root"}}};
    CHECK(arrival.fields_sent_on() ==
          "X-Forwarded-User: me|x-forwarded-for: 192.0.2.1, 10.0.0.1|x-forwarded-proto: https|"
          "x-forwarded-host: public|x-forwarded-port: 443|x-forwarded-prefix: /api|"
          "forwarded: for=192.0.2.1;host=public;proto=https");
}

TEST_CASE("the client is the nearest hop that is not trusted") {
    const std::string_view name = "X-Forwarded-For";
    CHECK(client_behind_proxy({{name, "192.0.2.9, 192.0.2.1"}, {name, "10.0.0.2"}}) == "192.0.2.1");
    CHECK(client_behind_proxy({{name, "192.0.2.1:5000"}}) == "192.0.2.1");
    CHECK(client_behind_proxy({{name, "10.0.0.3,10.0.0.2"}}) == "10.0.0.3");
    CHECK(client_behind_proxy({{name, "192.0.2.9, unknown, 10.0.0.2"}}) == "10.0.0.2");
    CHECK(client_behind_proxy({{"Forwarded", R"(for=192.0.2.9, by=a;For="[2001:db8::1]:80")"}}) ==
          "2001:db8::1");
    CHECK(client_behind_proxy({}) == "10.0.0.1");
}

TEST_CASE("a trusted proxy's malformed claims are ignored") {
    const Arrival arrival{
        "10.0.0.1",
        {{"X-Forwarded-Host", "a/b"}, {"X-Forwarded-Port", "65536"}, {"X-Forwarded-Prefix", "api"}}};
    CHECK(arrival.caller.authority == "shop:8080");
    CHECK(arrival.caller.port == "8080");
    CHECK(arrival.caller.prefix.empty());
}

}  // namespace
}  // namespace gatehouse::route
