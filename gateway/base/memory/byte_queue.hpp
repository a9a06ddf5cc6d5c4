#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

#include "base/memory/pinned.hpp"
#include "base/memory/recycled.hpp"
#include "base/text/bytes.hpp"

namespace gatehouse {

// Bytes waiting to be sent, in pooled blocks. An empty queue holds no memory.
class ByteQueue : Pinned {
public:
    static constexpr std::size_t block_size = 16384;  // One full TLS record.

    // How many blocks this thread's queues hold, by which a leak shows.
    static std::ptrdiff_t blocks_in_use();

    ByteQueue() = default;
    ~ByteQueue() { clear(); }

    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }

    template <typename... Texts>
    [[gnu::always_inline]] void append(const Texts&... texts) {
        const std::size_t size = (std::string_view{texts}.size() + ...);
        if (last_ == nullptr || size > block_size - last_->end) return (append_across_blocks(texts), ...);
        char* next = last_->bytes.data() + last_->end;
        last_->end += size;
        size_ += size;
        ((next = bytes::copy(texts, next)), ...);
    }

    // The oldest run of adjacent bytes. The queue must not be empty.
    std::string_view front() const { return first_->view(); }

    // Calls `visit` with each run, oldest first, for as long as it returns true.
    template <typename Visit>
    void for_each(Visit visit) const {
        const Block* block = first_;
        while (block != nullptr && visit(block->view())) block = block->next;
    }

    void drop(std::size_t count);
    void move_to(ByteQueue& other, std::size_t count);
    void clear() { drop(size_); }

private:
    struct Block final : Recycled<Block> {
        Block* next = nullptr;
        std::size_t begin = 0;
        std::size_t end = 0;
        std::array<char, block_size> bytes;

        std::string_view view() const { return {bytes.data() + begin, end - begin}; }
    };

    void append_across_blocks(std::string_view bytes);

    Block* first_ = nullptr;
    Block* last_ = nullptr;
    std::size_t size_ = 0;
};

}  // namespace gatehouse
