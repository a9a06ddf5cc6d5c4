#include "config/diagnostics.hpp"

#include "catch.hpp"

namespace gatehouse::config {

TEST_CASE("the first mistake of a file is shown, however many the others have") {
    const SourceFile first{"a.toml"};
    const SourceFile second{"b.toml"};
    Diagnostics all;
    for (std::uint32_t line = 1; line <= 120; ++line) all.error({&first, line, 1}, "wrong");
    Diagnostics later;
    later.error({&second, 1, 1}, "fatal");
    all.add_all(later);
    CHECK(all.full_text().find("b.toml:1:1: error: fatal") != std::string::npos);
    CHECK(all.full_text().find("and 20 more mistakes") != std::string::npos);
}

}  // namespace gatehouse::config
