#pragma once

#include <cstdint>

namespace gatehouse {

// Quick, and seeded afresh on each thread. For identifiers and balancing, never for secrets.
std::uint64_t random_number();
// Makes this thread's numbers repeatable.
void seed_random_numbers(std::uint64_t seed);

}  // namespace gatehouse
