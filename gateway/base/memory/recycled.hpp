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
        if (free_list.first == nullptr) [[unlikely]]
            return ::operator new(size);
        ++free_list.room;
        return std::exchange(free_list.first, free_list.first->next);
    }

    static void operator delete(void* memory) {
        if (free_list.room == 0 && !has_room_after_all()) [[unlikely]]
            return ::operator delete(memory);
        --free_list.room;
        free_list.first = ::new (memory) Link{free_list.first};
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

    // Without a constructor or destructor, so that using it needs no check.
    struct FreeList {
        Link* first;
        std::size_t room;
    };
    static constinit inline thread_local FreeList free_list{};

    // A list has no room until something will empty it when its thread ends.
    [[gnu::noinline]] static bool has_room_after_all() {
        struct Owner {
            Owner() { free_list.room = (max_kept_bytes + sizeof(T) - 1) / sizeof(T); }
            ~Owner() {
                while (free_list.first != nullptr)
                    ::operator delete(std::exchange(free_list.first, free_list.first->next));
                free_list.room = 0;
            }
        };
        thread_local const Owner owner;
        return free_list.room > 0;
    }
};

}  // namespace gatehouse
