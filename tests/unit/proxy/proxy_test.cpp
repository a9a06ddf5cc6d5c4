#include "catch.hpp"
#include "http/recording_sink.hpp"
#include "proxy/upload.hpp"
#include "route/caller.hpp"
#include "route/route.hpp"

namespace gatehouse::proxy {
namespace {

using http::Flow;

struct Side : http::StreamLink {
    Side() { attach(sink); }
    http::RecordingSink sink;
};

struct WithUpload {
    // What the client is told.
    Flow take(std::string_view chunk) {
        upload.take(chunk);
        return upload.waits_for_client() ? Flow::go : Flow::pause;
    }

    Side client;
    Side first;
    Side second;
    Upload upload{client};
};

// A request for shop:8080 from `address`, where 10.0.0.0/8 is trusted.
struct Arrival {
    Arrival(std::string_view address, http::FieldList fields)
        : peer{net::IpAddress::parse(address).value()},
          head{.authority = "shop:8080", .headers = http::headers_of(fields)},
          caller{route::take_caller(
              head, peer,
              {{*net::Network::parse("10.0.0.0/8")}, true, true, true, true, true, {"x-forwarded-user"}})} {}

    std::string fields_sent_on() {
        route::add_forwarding_fields(head.headers, caller, peer, caller.prefix);
        return text_of(head.headers);
    }

    http::Peer peer;
    http::RequestHead head;
    route::Caller caller;
};

std::string client_behind_proxy(http::FieldList fields) {
    return std::string{Arrival{"10.0.0.1", fields}.caller.address_text};
}

TEST_CASE_METHOD(WithUpload, "a body is held until a backend is ready, however small the replay limit") {
    CHECK(take("ab") == Flow::pause);
    upload.send_to(first, Flow::pause, 0);
    CHECK(take("c") == Flow::pause);
    CHECK(first.sink.seen.empty());
    CHECK(upload.is_replayable());

    upload.resume(first);
    CHECK(client.sink.seen == "<resume>");
    CHECK(take("d") == Flow::go);
    upload.end({});
    CHECK(first.sink.seen == "abcd<end>");
    CHECK_FALSE(upload.is_replayable());
}

TEST_CASE_METHOD(WithUpload, "a backend's pause reaches the client, and resuming repeats nothing") {
    upload.send_to(first, Flow::go, 100);
    client.sink.seen.clear();
    first.sink.flow = Flow::pause;
    CHECK(take("a") == Flow::pause);
    first.sink.flow = Flow::go;
    CHECK(take("b") == Flow::pause);
    CHECK_FALSE(upload.waits_for_client());

    upload.resume(first);
    CHECK(upload.waits_for_client());
    CHECK(client.sink.seen == "<resume>");
    CHECK(first.sink.seen == "ab");
}

TEST_CASE_METHOD(WithUpload, "the next attempt gets the whole body, with its trailers") {
    upload.send_to(first, Flow::go, 100);
    CHECK(take("ab") == Flow::go);
    upload.stop_sending_to(first);
    CHECK(take("c") == Flow::pause);
    std::string sum = "1";
    upload.end(http::headers_of({{"sum", sum}}));
    sum[0] = '2';

    upload.send_to(second, Flow::go, 100);
    CHECK(first.sink.seen == "ab");
    CHECK(second.sink.seen == "abc<end sum: 1>");
}

TEST_CASE_METHOD(WithUpload, "a body can be replayed up to exactly its limit, or until told otherwise") {
    upload.send_to(first, Flow::go, 3);
    CHECK(take("abc") == Flow::go);
    CHECK(upload.is_replayable());
    SECTION("one byte more") {
        CHECK(take("d") == Flow::go);
    }
    SECTION("no other attempt") {
        upload.stop_keeping_copy();
    }
    CHECK_FALSE(upload.is_replayable());
}

TEST_CASE_METHOD(WithUpload, "an earlier attempt cannot disturb the current one") {
    CHECK(take("a") == Flow::pause);
    upload.send_to(first, Flow::pause, 100);
    upload.send_to(second, Flow::pause, 100);
    upload.resume(first);
    upload.stop_sending_to(first);
    CHECK(second.sink.seen.empty());

    upload.resume(second);
    CHECK(first.sink.seen.empty());
    CHECK(second.sink.seen == "a");
}

TEST_CASE_METHOD(WithUpload, "a backend may abort from within the call that gives it a held body") {
    CHECK(take("a") == Flow::pause);
    upload.end({});
    first.sink.during_call = [&] {
        first.note_abort();
        upload.stop_sending_to(first);
    };
    upload.send_to(first, Flow::go, 100);
    upload.send_to(second, Flow::go, 100);
    CHECK(first.sink.seen == "a");
    CHECK(second.sink.seen == "a<end>");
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

TEST_CASE("a canned success stands in for a write only if its route lists the method") {
    constexpr route::Resending impossible{.is_forbidden = true, .has_whole_body = false};
    route::Route route{.target = route::Respond{.status = 200}};
    CHECK(route::can_stand_in(route, "GET", impossible));
    CHECK(route::can_stand_in(route, "HEAD", impossible));
    CHECK_FALSE(route::can_stand_in(route, "POST", impossible));

    route.matcher.methods = {"POST"};
    CHECK(route::can_stand_in(route, "POST", impossible));
    CHECK_FALSE(route::can_stand_in(route, "GET", impossible));
    CHECK(route::can_stand_in({.target = route::Respond{.status = 503}}, "POST", impossible));
}

TEST_CASE("a fallback sends a request again only where a retry could, and a redirect needs no body") {
    const route::Route forward{};
    CHECK(route::can_stand_in(forward, "POST", {.is_forbidden = false, .has_whole_body = true}));
    CHECK_FALSE(route::can_stand_in(forward, "POST", {.is_forbidden = true, .has_whole_body = true}));
    CHECK_FALSE(route::can_stand_in(forward, "PUT", {.is_forbidden = false, .has_whole_body = false}));

    const route::Route redirect{.target = route::Redirect{}};
    CHECK(route::can_stand_in(redirect, "PUT", {.is_forbidden = false, .has_whole_body = false}));
    CHECK_FALSE(route::can_stand_in(redirect, "POST", {.is_forbidden = true, .has_whole_body = true}));
}

}  // namespace
}  // namespace gatehouse::proxy
