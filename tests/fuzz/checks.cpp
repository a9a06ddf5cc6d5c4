#include "checks.hpp"

#include <cstdint>
#include <cstdlib>
#include <iostream>

namespace gatehouse::fuzz {

void require(bool holds, std::string_view promise) {
    if (holds) return;
    std::cerr << "Broken promise: " << promise << '\n';
    std::abort();
}

void require_equal(std::string_view actual, std::string_view expected, std::string_view promise) {
    if (actual != expected) std::cerr << "Expected:\n" << expected << "\nActual:\n" << actual << '\n';
    require(actual == expected, promise);
}

}  // namespace gatehouse::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    gatehouse::fuzz::check_input({reinterpret_cast<const char*>(data), size});
    return 0;
}
