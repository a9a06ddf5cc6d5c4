#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <map>
#include <string>

namespace gatehouse::simulation {

// Ends the run, and main() then prints the seed.
inline void check(bool holds, std::string_view promise) {
    if (holds) return;
    fmt::print(stderr, "it does not hold that {}\n", promise);
    std::abort();
}

// How often each kind of event has happened in all scenarios, which shows that the run has reached them.
inline std::map<std::string, std::size_t, std::less<>> tallies;

inline void tally(std::string_view event) {
    const auto found = tallies.find(event);
    ++(found == tallies.end() ? tallies[std::string{event}] : found->second);
}

// With a single scenario, every event is printed.
inline bool is_tracing = false;

}  // namespace gatehouse::simulation
