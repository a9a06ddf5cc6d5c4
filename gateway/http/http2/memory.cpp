#include "http/http2/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "base/memory/recycled.hpp"

namespace gatehouse::http::http2 {
namespace {

// It goes before each allocation, since nghttp2 does not say the size of what it frees. Nothing of
// nghttp2's needs more alignment than this leaves.
struct Label {
    std::uint64_t size;
};

template <std::size_t size>
struct Cell final : Recycled<Cell<size>> {
    std::array<std::byte, sizeof(Label) + size> bytes;
};

// Calls `recycled` with the smallest kind of cell that holds `size` bytes, if there is one.
template <typename Use, typename Otherwise>
auto by_size(std::size_t size, Use recycled, Otherwise otherwise) {
    if (size <= 64) return recycled(std::type_identity<Cell<64>>{});
    if (size <= 96) return recycled(std::type_identity<Cell<96>>{});
    if (size <= 160) return recycled(std::type_identity<Cell<160>>{});
    if (size <= 256) return recycled(std::type_identity<Cell<256>>{});
    if (size <= 640) return recycled(std::type_identity<Cell<640>>{});
    if (size <= 1024) return recycled(std::type_identity<Cell<1024>>{});
    if (size <= 2048) return recycled(std::type_identity<Cell<2048>>{});
    return otherwise();
}

void* allocate_labelled(std::size_t size) {
    void* const memory = by_size(
        size, []<typename Kind>(std::type_identity<Kind>) { return Kind::operator new(sizeof(Kind)); },
        [size] { return std::malloc(sizeof(Label) + size); });
    return memory == nullptr ? nullptr : new (memory) Label{size} + 1;
}

void release_labelled(void* memory) {
    Label* const label = static_cast<Label*>(memory) - 1;
    by_size(
        label->size, [label]<typename Kind>(std::type_identity<Kind>) { Kind::operator delete(label); },
        [label] { std::free(label); });
}

std::size_t page_size() {
    static const auto size = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    return size;
}

[[gnu::cold]] void* allocate_pages(std::span<std::byte>& block, std::size_t size) {
    void* memory = nullptr;
    if (::posix_memalign(&memory, page_size(), size) == 0) block = {static_cast<std::byte*>(memory), size};
    return memory;
}

// They read as zeros afterwards.
void release_whole_pages(std::span<std::byte> block) {
    if (block.size() >= page_size())
        ::madvise(block.data(), block.size() - block.size() % page_size(), MADV_DONTNEED);
}

}  // namespace

struct SessionMemory::Callbacks {
    static SessionMemory& memory_of(void* context) { return *static_cast<SessionMemory*>(context); }

    // Null for an ordinary block.
    static std::span<std::byte>* large_block_at(void* memory, void* context) {
        SessionMemory& own = memory_of(context);
        return memory == own.frame_buffer_.data()   ? &own.frame_buffer_
               : memory == own.stream_table_.data() ? &own.stream_table_
                                                    : nullptr;
    }

    [[gnu::flatten]] static void* allocate(std::size_t size, void* context) {
        constexpr std::size_t frame_size = 16384;
        SessionMemory& own = memory_of(context);
        if (own.is_making_session_ && size >= frame_size && own.frame_buffer_.empty())
            return allocate_pages(own.frame_buffer_, size);
        return allocate_labelled(size);
    }

    static void* allocate_zeroed(std::size_t count, std::size_t size, void* context) {
        SessionMemory& own = memory_of(context);
        std::size_t total = 0;
        if (__builtin_mul_overflow(count, size, &total)) return nullptr;
        const bool is_table = own.is_making_session_ && total >= page_size() && own.stream_table_.empty();
        void* const memory = is_table ? allocate_pages(own.stream_table_, total) : allocate_labelled(total);
        return memory == nullptr ? nullptr : std::memset(memory, 0, total);
    }

    [[gnu::flatten]] static void release(void* memory, void* context) {
        if (memory == nullptr) return;
        std::span<std::byte>* const large = large_block_at(memory, context);
        large == nullptr ? release_labelled(memory) : std::free(std::exchange(*large, {}).data());
    }

    static void* reallocate(void* old, std::size_t size, void* context) {
        void* const memory = allocate(size, context);
        if (old == nullptr || memory == nullptr) return memory;
        const std::span<std::byte>* const large = large_block_at(old, context);
        std::memcpy(memory, old,
                    std::min(size, large == nullptr ? (static_cast<Label*>(old) - 1)->size : large->size()));
        release(old, context);
        return memory;
    }
};

SessionMemory::SessionMemory()
    : native_{this, Callbacks::allocate, Callbacks::release, Callbacks::allocate_zeroed,
              Callbacks::reallocate} {}

void SessionMemory::release_idle_pages() {
    release_whole_pages(frame_buffer_);
    if (std::ranges::count(stream_table_, std::byte{0}) == std::ssize(stream_table_))
        release_whole_pages(stream_table_);
}

}  // namespace gatehouse::http::http2
