#include "base/random.hpp"

#include <random>

namespace gatehouse {
namespace {

std::mt19937_64& generator() {
    thread_local std::mt19937_64 own = [] {
        std::random_device device;
        std::seed_seq seed{device(), device(), device(), device(), device(), device()};
        return std::mt19937_64{seed};
    }();
    return own;
}

}  // namespace

std::uint64_t random_number() {
    return generator()();
}

void seed_random_numbers(std::uint64_t seed) {
    generator().seed(seed);
}

}  // namespace gatehouse
