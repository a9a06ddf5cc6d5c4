#include "turns.hpp"

#include <algorithm>
#include <bit>

#include "run.hpp"

namespace lua_plugin {
namespace {

constexpr size_t bits_of_small_blocks = 16;

}  // namespace

int Turns::instructions_per_tick() const {
    constexpr int usual = 200;
    return std::max(
        usual >> std::min<size_t>(std::max(largest_bits, bits_of_small_blocks) - bits_of_small_blocks, 8), 4);
}

void Turns::note_resize(size_t old_size, size_t new_size) {
    if ((old_size | new_size) >> bits_of_small_blocks == 0) return;
    if (old_size >> bits_of_small_blocks != 0)
        --large_blocks.at(static_cast<size_t>(std::bit_width(old_size)));
    if (new_size >> bits_of_small_blocks != 0)
        ++large_blocks.at(static_cast<size_t>(std::bit_width(new_size)));
    const size_t before = largest_bits;
    for (largest_bits = large_blocks.size() - 1; largest_bits > 0 && large_blocks.at(largest_bits) == 0;)
        --largest_bits;
    if (largest_bits > before && current != nullptr) current->quicken_pace();
}

}  // namespace lua_plugin
