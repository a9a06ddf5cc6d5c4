#include "base/text/bytes.hpp"

#include <vector>

#include "base/memory/arena.hpp"
#include "base/text/text.hpp"
#include "catch.hpp"

namespace gatehouse {
namespace {

TEST_CASE("copying and searching are right at every size and place") {
    for (std::size_t size = 0; size <= 70; ++size) {
        // Exactly this large, so that a sanitizer sees a step beyond it.
        std::vector<char> from(size);
        std::vector<char> to(size);
        for (std::size_t at = 0; at < size; ++at) from[at] = static_cast<char>(100 + at);
        const std::string_view text{from.data(), size};
        REQUIRE(bytes::copy(text, to.data()) == to.data() + size);
        REQUIRE(to == from);
        for (std::size_t at = 0; at <= size; ++at) {
            const auto least = static_cast<unsigned char>(100 + at);
            REQUIRE(bytes::find_first(text, [least](auto c) { return c >= least; }) == at);
        }
    }
}

TEST_CASE("a test of all bytes misses none, and a skip stops at the first that fails") {
    const auto is_small_letter = [](bytes::Sixteen c) { return bytes::within<'a', 'z'>(c); };
    for (std::size_t size = 0; size <= 70; ++size) {
        for (std::size_t at = 0; at <= size; ++at) {
            std::vector<char> letters(size, at % 2 == 0 ? 'a' : 'z');
            if (at < size) letters[at] = "`{\xe1"[at % 3];
            const std::string_view text{letters.data(), size};
            REQUIRE(bytes::all_of(text, is_small_letter) == (at == size));
            Arena arena;
            const char* const padded = arena.copy_padded(text).text().data();
            REQUIRE(bytes::skip(padded, is_small_letter) == padded + at);
        }
    }
}

TEST_CASE("a keyword is matched in any letter case, and by nothing else") {
    for (const std::string_view keyword :
         {"te", "x-b3-flags", "http2-settings", "access-control-request-method"}) {
        for (std::size_t at = 0; at < keyword.size(); ++at) {
            for (int byte = 0; byte < 256; ++byte) {
                std::string text{keyword};
                text[at] = static_cast<char>(byte);
                if (is_keyword(text, keyword) != equal_ignoring_case(text, keyword)) FAIL(text);
            }
        }
        CHECK(is_keyword(upper_case(keyword), keyword));
    }
}

TEST_CASE("words are compared without regard to the case of ASCII letters, and of nothing else") {
    for (const std::size_t size : {1U, 2U, 3U, 4U, 7U, 8U, 19U}) {
        int wrong = 0;
        for (std::size_t pair = 0; pair < 65536; ++pair) {
            std::string a(size, 'k');
            std::string b(size, 'K');
            const std::size_t at = pair % size;
            a[at] = static_cast<char>(pair / 256);
            b[at] = static_cast<char>(pair % 256);
            wrong += equal_ignoring_case(a, b) == (to_lower(a[at]) == to_lower(b[at])) ? 0 : 1;
        }
        CHECK(wrong == 0);
    }
}

}  // namespace
}  // namespace gatehouse
