#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

namespace lua_plugin {

// One of Lua's patterns, taken apart. Lua finds a mistake in one only if a match gets that far, so a mistake
// is an item too.
struct Pattern {
    static constexpr size_t max_captures = 32;
    static constexpr size_t max_items = 65536;
    static constexpr size_t max_size = size_t{1} << 20;

    using Characters = std::bitset<256>;
    struct Item {
        enum class Kind : uint8_t {
            text,
            one,       // Of `characters`, as are the next four.
            optional,  // ?
            greedy,    // *
            lazy,      // -
            frontier,
            balanced,  // `text` is the two brackets.
            open,      // These four have a `capture`.
            close,
            position,
            same_again,
            end,
            mistake,  // `text` says which.
        };

        Kind kind;
        uint8_t capture = 0;
        std::string_view text = {};
        Characters characters = {};
    };

    // `source` outlives it, and has lost any anchor at its start.
    explicit Pattern(std::string_view source);

    std::vector<Item> items;
    size_t captures = 0;
    std::bitset<max_captures> positions;   // Which captures are "()".
    std::bitset<max_captures> unfinished;  // Which are never closed.
    bool has_back_references = false;
};

}  // namespace lua_plugin
