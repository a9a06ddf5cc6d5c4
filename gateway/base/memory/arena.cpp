#include "base/memory/arena.hpp"

#include <array>

#include "base/memory/recycled.hpp"

namespace gatehouse {

struct Arena::Block {
    // A small page holds a browser's head and its list of fields, and a large one a head with a token.
    static constexpr std::size_t small_page = 3072;
    static constexpr std::size_t large_page = 8192;

    template <std::size_t page_size>
    struct Page;

    Block* next;
    std::size_t size;
};

template <std::size_t page_size>
struct Arena::Block::Page final : Block, Recycled<Page<page_size>> {
    explicit Page(Block* older) : Block{older, page_size} {}

    alignas(alignment) std::array<std::byte, page_size> bytes;
};

void* Arena::allocate_in_new_block(std::size_t size) {
    if (size > Block::large_page) {
        blocks_ = new (::operator new(sizeof(Block) + size)) Block{blocks_, size};
        return blocks_ + 1;
    }
    const auto begin = [&](auto* page) {
        blocks_ = page;
        next_ = page->bytes.data() + size;
        limit_ = page->bytes.end();
        return page->bytes.data();
    };
    return size <= Block::small_page ? begin(new Block::Page<Block::small_page>{blocks_})
                                     : begin(new Block::Page<Block::large_page>{blocks_});
}

void Arena::release() {
    while (blocks_ != nullptr) {
        Block* const block = std::exchange(blocks_, blocks_->next);
        switch (block->size) {
        case Block::small_page: delete static_cast<Block::Page<Block::small_page>*>(block); break;
        case Block::large_page: delete static_cast<Block::Page<Block::large_page>*>(block); break;
        default: ::operator delete(block);
        }
    }
}

}  // namespace gatehouse
