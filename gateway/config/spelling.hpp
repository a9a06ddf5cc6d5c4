#pragma once

// Values as a file would have them, on one line. All but tables are JSON too.

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

namespace gatehouse::config {

// "table.key", with the key in quotes if it has a dot or a quote.
std::string dotted(std::string_view table, std::string_view key);

// For lists of mixed types.
struct Spelt {
    std::string text;
};

inline std::string spelt(const Spelt& value) {
    return value.text;
}
std::string spelt(std::string_view text);
std::string spelt(Duration duration);

template <std::integral T>
std::string spelt(T number) {
    if constexpr (std::same_as<T, bool>) return number ? "true" : "false";
    return std::to_string(number);
}

template <typename T>
std::string spelt(const std::optional<T>& value) {
    return value ? spelt(*value) : "false";
}

template <typename T>
std::string spelt(const std::vector<T>& items) {
    std::string list;
    for (const T& item : items) list += (list.empty() ? "" : ", ") + spelt(item);
    return '[' + list + ']';
}

}  // namespace gatehouse::config
