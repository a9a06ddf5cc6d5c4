#include "base/memory/arena.hpp"
#include "base/memory/byte_queue.hpp"
#include "base/memory/living.hpp"
#include "base/text/json_writer.hpp"
#include "base/text/text.hpp"
#include "catch.hpp"
#include "dice.hpp"

namespace gatehouse {
namespace {

std::string content_of(const ByteQueue& queue) {
    std::string content;
    queue.for_each([&](std::string_view run) {
        content += run;
        return true;
    });
    return content;
}

TEST_CASE("an arena keeps every text intact, on either side of its page sizes") {
    Dice dice{1};
    Arena arena;
    std::vector<std::string> originals;
    std::vector<std::string_view> copies;
    const auto page = GENERATE(std::size_t{3072}, std::size_t{8192});
    for (std::size_t size = page - 25; size < page + 25; ++size) {
        copies.push_back(arena.copy(originals.emplace_back(dice.bytes(size))));
        copies.push_back(arena.copy(originals.emplace_back(dice.bytes(dice.below(200)))));
    }
    CHECK(std::ranges::equal(originals, copies));
}

TEST_CASE("what an arena handed out outlives a move") {
    Arena kept;
    std::string_view text;
    {
        Arena first;
        text = first.join({"gate", "", "house"});
        kept = std::move(first);
    }
    Arena other;
    CHECK(other.copy("overwritten") == "overwritten");
    CHECK(kept.copy("more") == "more");
    CHECK(text == "gatehouse");
}

TEST_CASE("an arena aligns an array that follows text of odd length") {
    Arena arena;
    CHECK(arena.copy("odd") == "odd");
    CHECK(reinterpret_cast<std::uintptr_t>(arena.array<std::uint64_t>(2).data()) % alignof(std::uint64_t) ==
          0);
}

TEST_CASE("a byte queue agrees with a string") {
    Dice dice{2};
    const std::string source = dice.bytes(3 * ByteQueue::block_size);
    ByteQueue queue;
    std::string model;
    for (int step = 0; step < 2000; ++step) {
        CAPTURE(step);
        const std::size_t size =
            dice.one_in(2) ? dice.below(50) : ByteQueue::block_size * (1 + dice.below(2)) - dice.below(2);
        const std::size_t taken = std::min(size, model.size());
        if (dice.one_in(2)) {
            const std::string bytes = source.substr(dice.below(1000), size);
            queue.append(bytes);
            model += bytes;
        } else if (dice.one_in(2)) {
            queue.drop(taken);
            model.erase(0, taken);
        } else {
            ByteQueue other;
            queue.move_to(other, taken);
            REQUIRE((content_of(other) == model.substr(0, taken)));
            model.erase(0, taken);
        }
        REQUIRE(queue.size() == model.size());
        REQUIRE((content_of(queue) == model));
        if (!model.empty()) REQUIRE((!queue.front().empty() && model.starts_with(queue.front())));
    }
}

TEST_CASE("a visit to a byte queue stops when it is told to") {
    ByteQueue queue;
    queue.append(std::string(ByteQueue::block_size, 'a'), "b");
    int visits = 0;
    queue.for_each([&](std::string_view) { return ++visits < 1; });
    CHECK(visits == 1);
}

TEST_CASE("letter case and blanks are ASCII only") {
    CHECK(lower_case("@AZ[\xC4") == "@az[\xC4");
    CHECK(upper_case("`az{\xE4") == "`AZ{\xE4");
    CHECK_FALSE(equal_ignoring_case("[", "{"));
    CHECK_FALSE(starts_ignoring_case("HT", "http"));
    CHECK(trim(" \ta b\t ") == "a b");
    CHECK(trim("\x85z\xA0") == "\x85z\xA0");
    CHECK(trim("\vz\r") == "\vz\r");
}

TEST_CASE("take_until consumes the separator, or everything") {
    std::string_view text = "a,,b";
    CHECK(take_until(text, ',') == "a");
    CHECK(take_until(text, ',').empty());
    CHECK(take_until(text, ',') == "b");
    CHECK(text.empty());
}

TEST_CASE("a list holds whole members only") {
    CHECK(lists("keep-alive,, CLOSE ", "close"));
    CHECK_FALSE(lists("closed, un close", "close"));
}

TEST_CASE("a number is digits and nothing else") {
    CHECK(parse_digits<std::uint16_t>("65535") == 65535);
    CHECK(parse_digits<unsigned>("010") == 10U);
    CHECK(parse_digits<unsigned>("fF", 16) == 255U);
    for (const char* text : {"", "65536", "+1", "-1", "-0", " 1", "1 ", "0x1", "1_0", "1.0"}) {
        CAPTURE(text);
        CHECK_FALSE(parse_digits<std::uint16_t>(text));
    }
    CHECK(std::string{Digits{UINT64_MAX}} == "18446744073709551615");
}

TEST_CASE("the JSON writer puts commas between members at every depth") {
    TextBuffer out;
    JsonWriter json{out};
    json.open('{').key("a").open('[').number(1).open('{').close('}').string("").close(']');
    json.key("b").string_or_null("").key("c").raw("1.5").close('}');
    CHECK(out.view() == R"({"a":[1,{},""],"b":null,"c":1.5})");
}

TEST_CASE("the JSON writer escapes quotes and controls, and leaves UTF-8 alone") {
    using namespace std::string_view_literals;
    TextBuffer out;
    JsonWriter{out}.string("\"\\\0\n\x1f\x7f é"sv);
    CHECK(out.view() == "\"\\\"\\\\\\u0000\\u000a\\u001f\\u007f é\"");
}

TEST_CASE("living state is found by name while it is held, and made afresh afterwards") {
    Living<int> living;
    auto held = living.find_or_make("a", 1);
    // Enough passing names for several sweeps.
    for (int other = 0; other < 100; ++other)
        REQUIRE(*living.find_or_make(std::to_string(other), other) == other);
    CHECK(living.find_or_make("a", 2) == held);

    held.reset();
    CHECK(*living.find_or_make("a", 3) == 3);
}

}  // namespace
}  // namespace gatehouse
