#include "base/memory/arena.hpp"

#include <algorithm>
#include <array>

#include "base/memory/recycled.hpp"

namespace gatehouse {

struct Arena::Block {
    Block* next;
    bool is_page;
};

struct Arena::Page final : Block, Recycled<Page> {
    static constexpr std::size_t capacity = 4096 - sizeof(Block);
    alignas(alignment) std::array<std::byte, capacity> bytes;
};

void* Arena::allocate_in_new_block(std::size_t size) {
    if (size > Page::capacity) {
        blocks_ = new (::operator new(sizeof(Block) + size)) Block{blocks_, false};
        return blocks_ + 1;
    }
    auto* page = new Page;
    page->next = blocks_;
    page->is_page = true;
    blocks_ = page;
    next_ = page->bytes.data() + size;
    limit_ = page->bytes.end();
    return page->bytes.data();
}

void Arena::release() {
    while (blocks_ != nullptr) {
        Block* const block = std::exchange(blocks_, blocks_->next);
        if (block->is_page) {
            delete static_cast<Page*>(block);
        } else {
            ::operator delete(block);
        }
    }
}

}  // namespace gatehouse
