#include "base/memory/byte_queue.hpp"

namespace gatehouse {

namespace {

thread_local std::ptrdiff_t block_count = 0;

}  // namespace

std::ptrdiff_t ByteQueue::blocks_in_use() {
    return block_count;
}

void ByteQueue::append_across_blocks(std::string_view bytes) {
    while (!bytes.empty()) {
        if (last_ == nullptr || last_->end == block_size) {
            auto* const block = new Block;
            ++block_count;
            (last_ == nullptr ? first_ : last_->next) = block;
            last_ = block;
        }
        const std::string_view part = bytes.substr(0, block_size - last_->end);
        part.copy(last_->bytes.data() + last_->end, part.size());
        last_->end += part.size();
        size_ += part.size();
        bytes.remove_prefix(part.size());
    }
}

void ByteQueue::drop(std::size_t count) {
    size_ -= count;
    while (count > 0) {
        const std::size_t part = std::min(count, first_->end - first_->begin);
        first_->begin += part;
        count -= part;
        if (first_->begin < first_->end) break;
        delete std::exchange(first_, first_->next);
        --block_count;
    }
    if (first_ == nullptr) last_ = nullptr;
}

void ByteQueue::move_to(ByteQueue& other, std::size_t count) {
    while (count > 0) {
        const std::string_view part = front().substr(0, count);
        other.append(part);
        drop(part.size());
        count -= part.size();
    }
}

}  // namespace gatehouse
