#pragma once

#include <array>
#include <chrono>
#include <cstddef>

namespace lua_plugin {

class Run;

// What the runs of one interpreter share, so that none holds the worker for long.
struct Turns {
    // An instruction on a large string or table takes long, so the time is looked at sooner while there are
    // any.
    int instructions_per_tick() const;
    void note_resize(size_t old_size, size_t new_size);

    // The one whose code has begun and has not itself asked to wait. While it yields, the others keep out,
    // since a script may count on its globals staying as they are.
    Run* current = nullptr;
    std::chrono::nanoseconds since_yield{};
    std::array<size_t, 64> large_blocks{};  // By the bits that their sizes have.
    size_t largest_bits = 0;
};

}  // namespace lua_plugin
