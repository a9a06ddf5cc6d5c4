#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace gatehouse {

// State that outlasts reloads: found again by name while anything holds it, and freed once nothing does.
// For any thread, but not for the request path, since it takes a lock. That covers the names, not the
// objects.
template <typename T>
class Living {
public:
    using Entries = std::unordered_map<std::string, std::weak_ptr<T>>;

    // `arguments` are used only if there is no such object yet. Its constructor runs under the lock.
    template <typename... Arguments>
    std::shared_ptr<T> find_or_make(const std::string& name, Arguments&&... arguments) {
        const std::lock_guard lock{mutex_};
        if (by_name_.size() >= sweep_at_) sweep();
        std::weak_ptr<T>& entry = by_name_[name];
        std::shared_ptr<T> object = entry.lock();
        if (!object) entry = object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
        return object;
    }

    void replace(const std::string& name, const std::shared_ptr<T>& object) {
        const std::lock_guard lock{mutex_};
        if (by_name_.size() >= sweep_at_) sweep();
        by_name_[name] = object;
    }

    std::shared_ptr<T> find(const std::string& name) const {
        const std::lock_guard lock{mutex_};
        const auto entry = by_name_.find(name);
        return entry == by_name_.end() ? nullptr : entry->second.lock();
    }

    // `visit` runs outside the lock.
    template <typename Visit>
    void for_each(Visit visit) const {
        for (const auto& [name, entry] : entries()) {
            if (const std::shared_ptr<T> object = entry.lock()) visit(*object);
        }
    }

    Entries entries() const {
        const std::lock_guard lock{mutex_};
        return by_name_;
    }

    // Undoes each replace() since those were taken.
    void restore(Entries entries) {
        const std::lock_guard lock{mutex_};
        by_name_ = std::move(entries);
    }

private:
    void sweep() {
        std::erase_if(by_name_, [](const auto& entry) { return entry.second.expired(); });
        sweep_at_ = 2 * by_name_.size() + 16;
    }

    mutable std::mutex mutex_;
    Entries by_name_;
    std::size_t sweep_at_ = 0;
};

}  // namespace gatehouse
