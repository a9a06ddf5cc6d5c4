#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace gatehouse {

// Sorts by `key`, and keeps one item for each.
template <typename T, typename Key = std::identity>
void sort_unique(std::vector<T>& items, Key key = {}) {
    std::ranges::sort(items, {}, key);
    const auto have_same_key = [&](const T& a, const T& b) {
        return std::invoke(key, a) == std::invoke(key, b);
    };
    items.erase(std::unique(items.begin(), items.end(), have_same_key), items.end());
}

}  // namespace gatehouse
