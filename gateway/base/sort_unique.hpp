#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace gatehouse {

// Sorts by `order`, which must bring items with the same `key` together, and keeps the first of each.
template <typename T, typename Key, typename Order>
void sort_unique(std::vector<T>& items, Key key, Order order) {
    std::ranges::sort(items, {}, order);
    const auto have_same_key = [&](const T& a, const T& b) {
        return std::invoke(key, a) == std::invoke(key, b);
    };
    items.erase(std::unique(items.begin(), items.end(), have_same_key), items.end());
}

template <typename T, typename Key = std::identity>
void sort_unique(std::vector<T>& items, Key key = {}) {
    sort_unique(items, key, key);
}

}  // namespace gatehouse
