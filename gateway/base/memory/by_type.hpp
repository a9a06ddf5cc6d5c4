#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/memory/pinned.hpp"

namespace gatehouse {

// At most one object of each type, made when it is first asked for. It lets a framework hold its modules'
// state without naming them. For one thread.
class ByType : Pinned {
public:
    // `arguments` are used only if there is no such object yet.
    template <typename T, typename... Arguments>
    T& get(Arguments&&... arguments) {
        static const std::size_t slot = slot_count++;
        if (slot >= slots_.size()) slots_.resize(slot + 1);
        if (!slots_[slot]) slots_[slot] = std::make_shared<T>(std::forward<Arguments>(arguments)...);
        return *static_cast<T*>(slots_[slot].get());
    }

private:
    static inline std::atomic<std::size_t> slot_count{0};

    std::vector<std::shared_ptr<void>> slots_;
};

}  // namespace gatehouse
