#include "catch.hpp"
#include "dice.hpp"
#include "http/fields.hpp"
#include "http/message/syntax.hpp"
#include "http/message/uri.hpp"
#include "http/recording_sink.hpp"

namespace gatehouse::http {
namespace {

std::string decoded(std::string_view text, Plus plus) {
    TextBuffer out;
    append_decoded(out, text, plus);
    return std::string{out.view()};
}

TEST_CASE("every token is found by its whole name, in any letter case") {
    for (auto number = static_cast<int>(Token::connection); number <= static_cast<int>(Token::via);
         ++number) {
        const auto token = static_cast<Token>(number);
        std::string name{name_of(token)};
        CAPTURE(name);
        CHECK(token_of(name) == token);
        CHECK(token_of(upper_case(name)) == token);
        CHECK(token_of(name + "x") == Token::other);
        name[name.size() / 2] = '_';
        CHECK(token_of(name) == Token::other);
    }
    CHECK(token_of("") == Token::other);
}

TEST_CASE("a field value may hold any byte but a control, at any place") {
    for (std::size_t place = 0; place < 19; ++place) {
        for (int byte = 0; byte < 256; ++byte) {
            std::string value(19, place % 2 == 0 ? ' ' : '\xff');
            value[place] = static_cast<char>(byte);
            CAPTURE(place, byte);
            REQUIRE(is_field_value(value) == (byte == '\t' || (byte >= 0x20 && byte != 0x7f)));
        }
    }
    CHECK_FALSE(is_field_value("a\tlong value, then\n"));
}

TEST_CASE("an authority is a host and perhaps a port") {
    CHECK(parse_authority("Shop.example:8080").value().host == "Shop.example");
    CHECK(parse_authority("[::1]:80").value().host == "[::1]");
    CHECK(parse_authority("[::1]:80").value().port == "80");
    CHECK(parse_authority("a:").value().port.empty());
    for (const char* text : {"", ":80", "me@a", "a b", "a/b", "a,b", "a:b", "a:1:2", "a:65536", "[", "[]",
                             "[::1", "[::1]x", "[192.0.2.1]"}) {
        CAPTURE(text);
        CHECK_FALSE(parse_authority(text));
    }
}

TEST_CASE("Connection removes the fields that it names, but cannot touch framing or the host") {
    Headers headers = headers_of({{"X-A", "1"},
                                  {"Connection", "x-a, content-length,,host"},
                                  {"Host", "h"},
                                  {"Content-Length", "1"},
                                  {"connection", "X-B"},
                                  {"x-b", "2"},
                                  {"Keep-Alive", "5"},
                                  {"X-C", "3"}});
    remove_connection_fields(headers, headers.joined(Token::connection));
    CHECK(text_of(headers) == "Host: h|Content-Length: 1|X-C: 3");
}

TEST_CASE("setting a field keeps the first one's place and removes the others") {
    Headers headers = headers_of({{"A", "1"}, {"B", "2"}, {"a", "3"}});
    headers.set("a", "4");
    headers.set("c", "5");
    CHECK(text_of(headers) == "A: 4|B: 2|c: 5");
}

TEST_CASE("fields are found and counted by their tokens after any additions and removals") {
    Dice dice{1};
    for (int round = 0; round < 300; ++round) {
        std::array<Headers, 2> both;
        for (int step = 0; step < 12; ++step) {
            Headers& headers = both.at(dice.below(2));
            const std::string_view name = dice.pick({"Connection", "via", "Host", "other"});
            switch (dice.below(6)) {
            case 0: headers.remove(name); break;
            case 1: headers.set(name, "1"); break;
            case 2: both[0].add_all(both[1]); break;
            default: headers.add(name, "1");
            }
            for (const Token token : {Token::connection, Token::via, Token::host, Token::other}) {
                const auto count =
                    static_cast<std::size_t>(std::ranges::count(both[0], token, &Field::token));
                REQUIRE((both[0].count(token) == count && both[0].has(token) == (count > 0)));
            }
        }
    }
}

TEST_CASE("any bytes survive escaping") {
    const std::string bytes = Dice{4}.bytes(2000);
    TextBuffer encoded;
    append_encoded(encoded, bytes);
    CHECK((unreserved_characters + "%").has_all(encoded.view()));
    CHECK(decoded(encoded.view(), Plus::is_space) == bytes);
}

TEST_CASE("decoding is done once, and a stray percent sign stands for itself") {
    CHECK(decoded("%2541+%2b%zz%-1%4", Plus::is_itself) == "%41++%zz%-1%4");
    CHECK(decoded("a+%2B", Plus::is_space) == "a +");
}

TEST_CASE("a URL is taken apart, and prints without its credentials") {
    const auto url = Url::parse("HTTP://me:p@s/s%21@Registry:8761/eureka/");
    REQUIRE(url);
    CHECK(url->credentials == "me:p@s/s!");
    CHECK(url->endpoint.text() == "registry:8761");
    CHECK(url->text() == "http://Registry:8761/eureka");
    CHECK(Url::parse("http://[::1]/")->endpoint.text() == "[::1]:80");
    CHECK(Url::parse("http://a/%40me")->path == "/%40me");
}

TEST_CASE("a URL may hold what RFC 3986 would have escaped, and keeps its spelling") {
    CHECK(Url::parse("http://me:a b#?[%zz+\xc3\xa9@a")->credentials == "me:a b#?[%zz+\xc3\xa9");
    for (const char* text : {"http://my_host:080/a/../{id}|[1]/%zz%2f+%", "wss://10.0.0.1.example.com",
                             "http://1.2.3.400", "https://[::FFFF:10.0.0.1]:8443//a", "http://a.:0"}) {
        CAPTURE(text);
        const auto url = Url::parse(text);
        REQUIRE(url);
        CHECK(url->text() == text);
    }
    CHECK(Url::parse("WSS://A_b//")->endpoint.text() == "a_b:443");
}

TEST_CASE("a bad URL's message names the part that is wrong") {
    const FieldList cases{{"http:/a", "must start with"},
                          {"http://a:", "the port must be"},
                          {"http://a:65536/", "the port must be"},
                          {"http://a:x", "the port must be"},
                          {"http://a:80x/", "the port must be"},
                          {"http://::1/", "needs brackets"},
                          {"http://[v1.a]", "do not hold an IPv6"},
                          {"http://[::1", "do not hold an IPv6"},
                          {"http://%61", "expected a host name"},
                          {"http://a,http://b", "several URLs"},
                          {"http://a/b@c", "ambiguous"},
                          {"http://a/b?", "no query"},
                          {"http://a/##", "no query"}};
    for (const auto& [text, words] : cases) {
        const std::string_view written = text;
        CAPTURE(written);
        const auto url = Url::parse(text);
        REQUIRE_FALSE(url);
        CHECK(url.error().message.find(words) != std::string::npos);
    }
}

TEST_CASE("a bad URL is refused without being quoted") {
    for (const char* text :
         {"hunter2", "ftp://me:hunter2@a", "http://me:hunter2@", "http://me:hunter2@a:x",
          "http://me:1/hunter2@a", "http://a?hunter2", "http://a/#hunter2", "http://a/ hunter2"}) {
        CAPTURE(text);
        const auto url = Url::parse(text);
        REQUIRE_FALSE(url);
        CHECK(url.error().message.find("hunter2") == std::string::npos);
    }
}

TEST_CASE("a link stays open until both messages have ended, in either order") {
    RecordedLink link;
    RecordingSink& sink = link.after_head().sink;
    SECTION("its own first") {
        link.end();
        CHECK(link.is_open());
        link.note_end();
    }
    SECTION("the other first") {
        link.note_end();
        CHECK(link.is_open());
        link.end();
    }
    SECTION("the other from within its own") {
        sink.during_call = [&] { link.note_end(); };
        link.end();
    }
    link.abort(Failure::client_closed);
    CHECK_FALSE(link.is_open());
    CHECK(sink.seen == "<end>");
}

TEST_CASE("a link passes calls on until an abort, and nothing after it") {
    RecordedLink link;
    RecordingSink& sink = link.sink;
    sink.flow = Flow::pause;
    RequestHead head;
    CHECK(link.head(head) == Flow::pause);
    CHECK(link.body({"a"}) == Flow::pause);
    link.resume();

    sink.during_call = [&] { CHECK_FALSE(link.is_open()); };
    link.abort(Failure::client_closed);
    CHECK(link.body({"b"}) == Flow::go);
    link.resume();
    link.end();
    link.abort(Failure::idle_timeout);
    CHECK(sink.seen == "<head>a<resume><abort client_closed>");
}

TEST_CASE("in service, an event out of order is not passed on, and aborts both sides") {
    const bool was_fatal = std::exchange(StreamLink::is_breach_fatal, false);
    RecordedLink link;
    RequestHead head;
    SECTION("a chunk before the head") {
        std::ignore = link.body({"a"});
    }
    SECTION("an end before the head") {
        link.end();
    }
    SECTION("a second head") {
        std::ignore = link.after_head().head(head);
    }
    SECTION("after the end") {
        link.after_head().end();
        link.sink.seen.clear();
        SECTION("a chunk") {
            std::ignore = link.body({"a"});
        }
        SECTION("another end") {
            link.end();
        }
    }
    StreamLink::is_breach_fatal = was_fatal;
    CHECK(link.sink.seen == "<abort internal_error>");
    CHECK(link.owner.seen == "<abort internal_error>");
}

TEST_CASE("a sink that has paused its source owes it a resume, even if it drains a little first") {
    RecordedLink link;
    const RecordingSink& source = link.sink;
    CHECK(link.pause_if(false) == Flow::go);
    CHECK(link.pause_if(true) == Flow::pause);
    CHECK(link.pause_if(false) == Flow::pause);

    link.resume_if_paused();
    link.resume_if_paused();
    CHECK(source.seen == "<resume>");
    CHECK(link.pause_if(false) == Flow::go);
}

TEST_CASE("a link that is attached again has forgotten its last stream") {
    RecordedLink link;
    link.after_head().end();
    link.note_end();

    link.attach(link.sink);
    CHECK(link.is_open());
    CHECK_FALSE(link.has_sent_end());
    CHECK_FALSE(link.has_received_end());
}

}  // namespace
}  // namespace gatehouse::http
