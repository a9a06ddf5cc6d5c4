#include "http/http2/memory.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "base/memory/recycled.hpp"

namespace gatehouse::http::http2 {
namespace {

// It goes before each allocation, since nghttp2 does not say the size of what it frees.
struct alignas(std::max_align_t) Label {
    std::size_t size;
};

template <std::size_t size>
struct Cell final : Recycled<Cell<size>> {
    std::array<std::byte, sizeof(Label) + size> bytes;
};

// Calls `recycled` with the smallest kind of cell that holds `size` bytes, if there is one.
template <typename Use, typename Otherwise>
auto by_size(std::size_t size, Use recycled, Otherwise otherwise) {
    if (size <= 96) return recycled(std::type_identity<Cell<96>>{});
    if (size <= 256) return recycled(std::type_identity<Cell<256>>{});
    if (size <= 640) return recycled(std::type_identity<Cell<640>>{});
    if (size <= 2048) return recycled(std::type_identity<Cell<2048>>{});
    return otherwise();
}

void* allocate(std::size_t size, void* /*context*/) {
    void* const memory = by_size(
        size, []<typename Kind>(std::type_identity<Kind>) { return Kind::operator new(sizeof(Kind)); },
        [size] { return std::malloc(sizeof(Label) + size); });
    return memory == nullptr ? nullptr : new (memory) Label{size} + 1;
}

void release(void* memory, void* /*context*/) {
    if (memory == nullptr) return;
    Label* const label = static_cast<Label*>(memory) - 1;
    by_size(
        label->size, [label]<typename Kind>(std::type_identity<Kind>) { Kind::operator delete(label); },
        [label] { std::free(label); });
}

void* allocate_zeroed(std::size_t count, std::size_t size, void* context) {
    std::size_t total = 0;
    void* const memory = __builtin_mul_overflow(count, size, &total) ? nullptr : allocate(total, context);
    return memory == nullptr ? nullptr : std::memset(memory, 0, total);
}

void* reallocate(void* old, std::size_t size, void* context) {
    void* const memory = allocate(size, context);
    if (old == nullptr || memory == nullptr) return memory;
    std::memcpy(memory, old, std::min(size, (static_cast<Label*>(old) - 1)->size));
    release(old, context);
    return memory;
}

}  // namespace

nghttp2_mem* recycling_allocator() {
    static nghttp2_mem allocator{nullptr, allocate, release, allocate_zeroed, reallocate};
    return &allocator;
}

}  // namespace gatehouse::http::http2
