#include "base/random.hpp"

#include <array>
#include <bit>
#include <random>

namespace gatehouse {
namespace {

// Of xoshiro256++, which is never all zeros once seeded. A Mersenne twister would walk through 2.5 KB.
constinit thread_local std::array<std::uint64_t, 4> random_state{};

template <typename Generator>
[[gnu::cold]] void seed_from(Generator generator) {
    for (std::uint64_t& word : random_state)
        word = std::uniform_int_distribution<std::uint64_t>{1}(generator);
}

[[gnu::cold, gnu::noinline]] void seed_afresh() {
    seed_from(std::random_device{});
}

}  // namespace

std::uint64_t random_number() {
    auto& [a, b, c, d] = random_state;
    if (a == 0 && b == 0) seed_afresh();
    const std::uint64_t number = std::rotl(a + d, 23) + a;
    const std::uint64_t shifted = b << 17U;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return number;
}

void seed_random_numbers(std::uint64_t seed) {
    seed_from(std::mt19937_64{seed});
}

}  // namespace gatehouse
