#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "base/memory/chunk.hpp"
#include "base/memory/pinned.hpp"
#include "base/memory/recycled.hpp"
#include "base/text/bytes.hpp"

namespace gatehouse {

// Bytes waiting to be sent, in pooled blocks and slices of read buffers. An empty queue holds no memory.
class ByteQueue : Pinned {
public:
    static constexpr std::size_t block_size = 16384;  // One full TLS record.

    // How many runs this thread's queues hold, by which a leak shows.
    static std::ptrdiff_t blocks_in_use();
    // Whether its buffered_bytes() are under 1 MiB. Only then may bulk move in larger pieces, any of
    // which may get stuck behind a reader that stalls.
    static bool thread_holds_little();

    ByteQueue() = default;
    ~ByteQueue() { clear(); }

    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }

    template <typename... Texts>
    [[gnu::always_inline]] void append(const Texts&... texts) {
        const std::size_t size = (std::string_view{texts}.size() + ...);
        if (size == 0) return;
        if (last_ == nullptr) add_block();
        if (size > last_->room()) return (append_across_blocks(texts), ...);
        char* next = last_->end;
        last_->end += size;
        size_ += size;
        ((next = bytes::copy(texts, next)), ...);
    }
    // Without a copy, if that is worth the buffer that it keeps in use.
    void keep(const Chunk& chunk) { is_worth_a_slice(chunk) ? append_slice(chunk) : append(chunk); }

    // The oldest run of adjacent bytes. The queue must not be empty.
    std::string_view front() const { return first_->view(); }

    // Calls `visit` with each run, oldest first, for as long as it returns true.
    template <typename Visit>
    void for_each(Visit visit) const {
        const Run* run = first_;
        while (run != nullptr && visit(Chunk{run->view(), run->buffer.get()})) run = run->next;
    }

    // The oldest bytes, as many as fit. Returns how many.
    std::size_t copy_to(std::span<char> room) const;
    void drop(std::size_t count);
    // As keep() would take them.
    void move_to(ByteQueue& other, std::size_t count);
    void clear() {
        if (size_ > 0) drop(size_);
    }

private:
    struct Run {
        Run* next = nullptr;
        char* begin = nullptr;
        char* end = nullptr;
        char* limit = nullptr;
        boost::intrusive_ptr<ReadBuffer> buffer;  // Null in a block.

        std::string_view view() const { return {begin, end}; }
        std::size_t room() const { return static_cast<std::size_t>(limit - end); }
    };
    struct Block final : Run, Recycled<Block> {
        std::array<char, block_size> bytes;
    };
    struct Slice final : Run, Recycled<Slice> {};

    // A part of a large read, such as a frame, may be smaller. Only one buffer is held for so little.
    bool is_worth_a_slice(const Chunk& chunk) const {
        if (chunk.buffer == nullptr || chunk.size() < block_size * 3 / 4) return false;
        return chunk.size() >= 2 * block_size ||
               (chunk.buffer->filled >= 2 * block_size &&
                (last_slice_ == nullptr || last_slice_->buffer == chunk.buffer));
    }
    void add_block();
    void append_across_blocks(std::string_view bytes);
    void append_slice(const Chunk& chunk);
    void link(Run& run, char* begin, std::size_t size, std::size_t room);

    Run* first_ = nullptr;
    Run* last_ = nullptr;
    std::size_t size_ = 0;
    const Run* last_slice_ = nullptr;
};

}  // namespace gatehouse
