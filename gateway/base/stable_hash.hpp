#pragma once

// Hashes that are the same in every process and release, so that a fleet places a caller alike.

#include <cstdint>
#include <string_view>

namespace gatehouse {

// SplitMix64: the `index`th number of the sequence that `seed` starts.
constexpr std::uint64_t stable_mix(std::uint64_t seed, std::uint64_t index) {
    std::uint64_t bits = seed + (index + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31U);
}

// FNV-1a, mixed.
constexpr std::uint64_t stable_hash(std::string_view text) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    return stable_mix(hash, 0);
}

// Between 0 and 1, and neither.
constexpr double fraction_from(std::uint64_t bits) {
    return (static_cast<double>(bits >> 12U) + 0.5) * 0x1p-52;
}

}  // namespace gatehouse
