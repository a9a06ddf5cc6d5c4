#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/text/bytes.hpp"

namespace gatehouse {

// Memory for the small parts of one message, freed all at once. What it hands out stays where it is
// when the arena moves.
class Arena {
public:
    Arena() = default;
    Arena(Arena&& other) noexcept { swap(other); }
    [[gnu::always_inline]] Arena& operator=(Arena&& other) noexcept {
        Arena{std::move(other)}.swap(*this);
        return *this;
    }
    ~Arena() {
        if (blocks_ != nullptr) release();
    }

    // Room for `count` objects, which the caller assigns before reading.
    template <typename T>
    [[gnu::always_inline]] std::span<T> array(std::size_t count) {
        static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= alignment);
        if (alignof(T) > 1) next_ += -std::bit_cast<std::uintptr_t>(next_) % alignment;
        return {static_cast<T*>(allocate(count * sizeof(T))), count};
    }

    [[gnu::always_inline]] std::string_view copy(std::string_view text) {
        char* const start = array<char>(text.size()).data();
        return {start, bytes::copy(text, start)};
    }
    bytes::Padded copy_padded(std::string_view text) {
        char* const start = array<char>(text.size() + bytes::Padded::padding).data();
        std::memset(bytes::copy(text, start), 0, bytes::Padded::padding);
        return bytes::Padded{{start, text.size()}};
    }
    // Inlined and unrolled, so that a literal is copied without a look at its size.
    template <std::size_t count>
    [[gnu::always_inline]] std::string_view join(const std::string_view (&parts)[count]) {
        std::size_t size = 0;
#pragma GCC unroll 16
        for (const std::string_view part : parts) size += part.size();
        char* const start = array<char>(size).data();
        char* next = start;
#pragma GCC unroll 16
        for (const std::string_view part : parts) next = bytes::copy(part, next);
        return {start, size};
    }

private:
    static constexpr std::size_t alignment = 8;
    struct Block;

    [[gnu::always_inline]] void* allocate(std::size_t size) {
        if (size > static_cast<std::size_t>(limit_ - next_)) return allocate_in_new_block(size);
        return std::exchange(next_, next_ + size);
    }
    void* allocate_in_new_block(std::size_t size);
    void release();
    void swap(Arena& other) noexcept {
        std::swap(blocks_, other.blocks_);
        std::swap(next_, other.next_);
        std::swap(limit_, other.limit_);
    }

    Block* blocks_ = nullptr;
    std::byte* next_ = nullptr;
    std::byte* limit_ = nullptr;  // Aligned.
};

}  // namespace gatehouse
