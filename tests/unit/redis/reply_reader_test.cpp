#include "redis/reply_reader.hpp"

#include "catch.hpp"
#include "dice.hpp"

namespace gatehouse::redis {
namespace {

std::string shown(const Reply& reply) {
    using enum Reply::Type;
    if (reply.type == nil) return "nil";
    if (reply.type == integer) return std::to_string(reply.integer);
    if (reply.type != array)
        return (reply.type == status ? "+" : reply.type == error ? "-" : "$") + reply.text;
    std::string text = "[";
    for (const Reply& element : reply.elements) text += shown(element) + " ";
    return text + "]";
}

// The replies, and then any error.
std::string read_replies(const std::vector<std::string_view>& pieces, std::size_t max_size = 1024) {
    ReplyReader reader{max_size};
    std::string text;
    for (const std::string_view piece : pieces) {
        reader.feed(piece);
        auto reply = reader.next();
        for (; reply && *reply != nullptr; reply = reader.next()) text += shown(**reply) + ";";
        if (reply) continue;
        CHECK_FALSE(reader.next());
        return text + reply.error().message;
    }
    return text;
}

std::string repeated(std::string_view text, int count) {
    std::string all;
    while (count-- > 0) all += text;
    return all;
}

TEST_CASE("every type of Redis reply is read, however it is split") {
    constexpr std::string_view bytes =
        "+OK\r\n-ERR no\r\n:-9223372036854775808\r\n$4\r\na\r\nb\r\n$0\r\n\r\n$-1\r\n*-1\r\n*0\r\n"
        "*3\r\n*2\r\n:1\r\n*1\r\n$1\r\nx\r\n$-1\r\n*1\r\n-ERR inner\r\n:7\r\n";
    Dice dice{1};
    for (std::size_t longest = 1; longest < bytes.size(); ++longest) {
        CHECK(read_replies(dice.split(bytes, longest)) ==
              "+OK;-ERR no;-9223372036854775808;$a\r\nb;$;nil;nil;[];[[1 [$x ] ] nil [-ERR inner ] ];7;");
    }
}

TEST_CASE("the bound on a Redis reply is for each, not for all together") {
    CHECK(read_replies({repeated(":1\r\n", 5000)}) == repeated("1;", 5000));
    const std::string largest(1024 - sizeof(Reply), 'x');
    CHECK(read_replies({"+" + largest + "\r\n"}) == "+" + largest + ";");
    CHECK(read_replies({"+x" + largest + "\r\n"}).starts_with("its answer is larger than"));
}

TEST_CASE("a Redis cannot make the reader hold more than its bound") {
    const std::string filler(2000, 'x');
    for (const std::string& bytes : {"+" + filler, "$2000000000\r\n" + filler, "$2000\r\n" + filler + "\r\n",
                                     "*2000000000\r\n" + repeated(":1\r\n", 100)}) {
        CAPTURE(bytes.substr(0, 20));
        CHECK(read_replies({bytes}).starts_with("its answer is larger than"));
        CHECK(read_replies(Dice{1}.split(bytes, 9)).starts_with("its answer is larger than"));
    }
    CHECK(read_replies({repeated("*1\r\n", ReplyReader::max_depth) + ":1\r\n"}).starts_with("[[[[[[[1 ]"));
    CHECK(read_replies({repeated("*1\r\n", ReplyReader::max_depth + 1) + ":1\r\n"}) == ReplyReader::not_resp);
}

TEST_CASE("what is not RESP2 is refused") {
    for (const char* const bytes :
         {"HTTP/1.1 400 Bad Request\r\n", ":x\r\n", ":9223372036854775808\r\n", "$-2\r\n", "*-2\r\n",
          ",1.5\r\n", "*1\r\n#t\r\n", "%1\r\n:1\r\n:2\r\n", ">1\r\n:1\r\n", "(1\r\n", "=5\r\ntxt:a\r\n"}) {
        CAPTURE(bytes);
        CHECK(read_replies({":1\r\n", bytes}) == std::string{"1;"} + ReplyReader::not_resp);
    }
}

}  // namespace
}  // namespace gatehouse::redis
