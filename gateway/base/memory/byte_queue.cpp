#include "base/memory/byte_queue.hpp"
#include "base/memory/buffered.hpp"

namespace gatehouse {

namespace {

thread_local std::ptrdiff_t block_count = 0;

}  // namespace

std::ptrdiff_t ByteQueue::blocks_in_use() {
    return block_count;
}

std::size_t buffered_bytes() {
    const auto blocks = static_cast<std::size_t>(std::max<std::ptrdiff_t>(block_count, 0));
    return blocks * ByteQueue::block_size + ReadBuffer::bytes_in_use() + BufferCharge::total;
}

bool ByteQueue::thread_holds_little() {
    return buffered_bytes() < std::size_t{1} << 20;
}

void ByteQueue::add_block() {
    auto* const block = new Block;
    link(*block, block->bytes.data(), 0, block_size);
}

void ByteQueue::append_across_blocks(std::string_view bytes) {
    while (!bytes.empty()) {
        if (last_->room() == 0) add_block();
        const std::size_t part = bytes.copy(last_->end, last_->room());
        last_->end += part;
        size_ += part;
        bytes.remove_prefix(part);
    }
}

void ByteQueue::append_slice(const Chunk& chunk) {
    auto* const slice = new Slice;
    slice->buffer = chunk.buffer;
    last_slice_ = slice;
    char* const start = chunk.buffer->bytes.data();
    link(*slice, start + (chunk.data() - start), chunk.size(), 0);
}

void ByteQueue::link(Run& run, char* begin, std::size_t size, std::size_t room) {
    run.begin = begin;
    run.end = begin + size;
    run.limit = run.end + room;
    (last_ == nullptr ? first_ : last_->next) = &run;
    last_ = &run;
    size_ += size;
    ++block_count;
}

std::size_t ByteQueue::copy_to(std::span<char> room) const {
    std::size_t size = 0;
    for_each([&](std::string_view run) {
        size += run.copy(room.data() + size, room.size() - size);
        return size < room.size();
    });
    return size;
}

void ByteQueue::drop(std::size_t count) {
    size_ -= count;
    while (count > 0) {
        const std::size_t size = first_->view().size();
        if (count < size) {
            first_->begin += count;
            return;
        }
        count -= size;
        Run* const run = std::exchange(first_, first_->next);
        if (run == last_slice_) last_slice_ = nullptr;
        run->buffer ? delete static_cast<Slice*>(run) : delete static_cast<Block*>(run);
        --block_count;
    }
    if (first_ == nullptr) last_ = nullptr;
}

void ByteQueue::move_to(ByteQueue& other, std::size_t count) {
    while (count > 0) {
        const std::string_view part = front().substr(0, count);
        other.keep({part, first_->buffer.get()});
        drop(part.size());
        count -= part.size();
    }
}

}  // namespace gatehouse
