#include "base/text/bytes.hpp"

#include <vector>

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
