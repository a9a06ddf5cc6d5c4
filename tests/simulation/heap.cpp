#include "heap.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

thread_local std::size_t gatehouse::simulation::largest_allocation = 0;

[[gnu::noinline]] void* operator new(std::size_t size) {
    using gatehouse::simulation::largest_allocation;
    largest_allocation = std::max(largest_allocation, size);
    void* const memory = std::malloc(size);
    if (memory == nullptr) std::abort();
    return memory;
}

[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
    return operator new(size);
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
    std::free(memory);
}

[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
    std::free(memory);
}
