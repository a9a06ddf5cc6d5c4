#pragma once

#include <memory>
#include <string>
#include <unordered_map>

namespace gatehouse {

// State that outlasts reloads: found again by name while anything holds it, and freed once nothing does.
// For one thread.
template <typename T>
class Living {
public:
    // `arguments` are used only if there is no such object yet.
    template <typename... Arguments>
    std::shared_ptr<T> find_or_make(const std::string& name, Arguments&&... arguments) {
        if (by_name_.size() >= sweep_at_) sweep();
        std::weak_ptr<T>& entry = by_name_[name];
        std::shared_ptr<T> object = entry.lock();
        if (!object) entry = object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
        return object;
    }

    void replace(const std::string& name, const std::shared_ptr<T>& object) {
        if (by_name_.size() >= sweep_at_) sweep();
        by_name_[name] = object;
    }

    std::shared_ptr<T> find(const std::string& name) const {
        const auto entry = by_name_.find(name);
        return entry == by_name_.end() ? nullptr : entry->second.lock();
    }

    template <typename Visit>
    void for_each(Visit visit) const {
        for (const auto& [name, entry] : by_name_) {
            if (const std::shared_ptr<T> object = entry.lock()) visit(*object);
        }
    }

private:
    void sweep() {
        std::erase_if(by_name_, [](const auto& entry) { return entry.second.expired(); });
        sweep_at_ = 2 * by_name_.size() + 16;
    }

    std::unordered_map<std::string, std::weak_ptr<T>> by_name_;
    std::size_t sweep_at_ = 0;
};

}  // namespace gatehouse
