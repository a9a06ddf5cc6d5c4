#pragma once

#include <cstddef>
#include <new>
#include <utility>

namespace gatehouse {

// Gives T a bounded free list on each thread, so that steady traffic allocates nothing.
// An object may be deleted on any thread. T must be final.
template <typename T>
class Recycled {
public:
    static void* operator new(std::size_t size) {
        FreeList& list = free_list();
        if (list.first == nullptr) return ::operator new(size);
        --list.length;
        return std::exchange(list.first, list.first->next);
    }

    static void operator delete(void* memory) {
        FreeList& list = free_list();
        if (list.length * sizeof(T) >= max_kept_bytes) return ::operator delete(memory);
        ++list.length;
        list.first = ::new (memory) Link{list.first};
    }

private:
#ifdef GATEHOUSE_SANITIZED
    static constexpr std::size_t max_kept_bytes = 0;  // Reuse would hide a use after free.
#else
    static constexpr std::size_t max_kept_bytes = std::size_t{4} << 20;
#endif

    struct Link {
        Link* next;
    };

    struct FreeList {
        Link* first = nullptr;
        std::size_t length = 0;

        ~FreeList() {
            while (first != nullptr) ::operator delete(std::exchange(first, first->next));
        }
    };

    static FreeList& free_list() {
        thread_local FreeList list;
        return list;
    }
};

}  // namespace gatehouse
