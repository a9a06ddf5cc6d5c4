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
struct RawToml {
    std::string text;
};

inline std::string to_toml(const RawToml& value) {
    return value.text;
}
std::string to_toml(std::string_view text);
std::string to_toml(Duration duration);

template <std::integral T>
std::string to_toml(T number) {
    if constexpr (std::same_as<T, bool>) return number ? "true" : "false";
    return std::to_string(number);
}

template <typename T>
std::string to_toml(const std::optional<T>& value) {
    return value ? to_toml(*value) : "false";
}

template <typename T>
std::string to_toml(const std::vector<T>& items) {
    std::string list;
    for (const T& item : items) list += (list.empty() ? "" : ", ") + to_toml(item);
    return '[' + list + ']';
}

}  // namespace gatehouse::config
