#pragma once

#include <cstdint>

namespace gatehouse::simulation {

inline constexpr std::size_t exchanges_per_scenario = 100;

// One worker with one configuration, and exchanges that overlap. It returns if all promises have held.
void run_scenario(std::uint64_t seed);

}  // namespace gatehouse::simulation
