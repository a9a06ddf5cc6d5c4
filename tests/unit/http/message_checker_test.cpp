#include "http/http2/message_checker.hpp"

#include "catch.hpp"

namespace gatehouse::http::http2 {
namespace {

// The fuzzer compares all else with nghttp2.
TEST_CASE("an answer to CONNECT is held to its length unless it opens the tunnel") {
    const std::string_view status = GENERATE("200", "403");
    MessageChecker checker;
    checker.expect(MessageChecker::Kind::response_to_connect);
    REQUIRE(checker.take_pseudo_field(":status", status));
    REQUIRE(checker.take_field("content-length", "5", Token::content_length));
    REQUIRE(checker.take_block_end(false));
    CHECK(checker.take_data(6) == (status == "200"));
}

TEST_CASE("a status below 100 is malformed") {
    MessageChecker checker;
    checker.expect(MessageChecker::Kind::response);
    CHECK_FALSE(checker.take_pseudo_field(":status", "099"));
}

}  // namespace
}  // namespace gatehouse::http::http2
