#pragma once

// Text as protocols see it: ASCII rules, whatever the locale.

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/text/bytes.hpp"

namespace gatehouse {

constexpr char to_lower(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c;
}

std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);
// "1 route", "2 routes"
std::string counted(std::size_t count, std::string_view noun);

[[gnu::always_inline]] constexpr bool equal_ignoring_case(std::string_view a, std::string_view b) {
    if (std::is_constant_evaluated()) return std::ranges::equal(a, b, {}, to_lower, to_lower);
    return a.size() == b.size() && bytes::equal_ignoring_case(a.data(), b.data(), a.size());
}

// The same, and quicker, for a `keyword` of only small letters, digits and the punctuation below "@".
[[gnu::always_inline]] inline bool is_keyword(std::string_view text, std::string_view keyword) {
    const auto are_alike = [](std::uint64_t given, std::uint64_t known) {
        return (given | (known & 0x4040404040404040) >> 1U) == known;
    };
    return text.size() == keyword.size() &&
           bytes::equal_by_words(text.data(), keyword.data(), keyword.size(), are_alike);
}

constexpr bool starts_ignoring_case(std::string_view text, std::string_view prefix) {
    return equal_ignoring_case(text.substr(0, prefix.size()), prefix);
}

constexpr bool is_control(char c) {
    return static_cast<unsigned char>(c) < 0x20 || c == 0x7f;
}

constexpr bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

[[gnu::always_inline]] constexpr std::string_view trim(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

constexpr std::string_view without_byte_order_mark(std::string_view text) {
    return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

// Removes everything up to and including the first `separator` from `text`, and returns what stood
// before it. Without a separator that is all of `text`.
constexpr std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view taken{text.data(), std::min(text.find(separator), text.size())};
    text.remove_prefix(std::min(taken.size() + 1, text.size()));
    return taken;
}

// Whether a comma-separated list holds `member`, in any letter case.
constexpr bool lists(std::string_view list, std::string_view member) {
    while (!list.empty()) {
        if (equal_ignoring_case(trim(take_until(list, ',')), member)) return true;
    }
    return false;
}

// Digits and nothing else: no sign, space, prefix or overflow.
template <std::unsigned_integral T>
[[gnu::flatten]] std::optional<T> parse_digits(std::string_view text, int base = 10) {
    T value{};
    const char* const end = text.data() + text.size();
    // With a base that is known when it is compiled, it is several times quicker.
    const auto result = base == 10 ? std::from_chars(text.data(), end, value)
                                   : std::from_chars(text.data(), end, value, base);
    if (result.ec != std::errc{} || result.ptr != end) return std::nullopt;
    return value;
}

// A number as text, on the stack.
class Digits {
public:
    explicit Digits(std::uint64_t value, int base = 10)
        : size_{static_cast<std::size_t>(std::to_chars(text_.begin(), text_.end(), value, base).ptr -
                                         text_.begin())} {}
    operator std::string_view() const { return {text_.data(), std::min(size_, text_.size())}; }

private:
    std::array<char, 20> text_{};
    std::size_t size_;
};

class CharSet {
public:
    constexpr explicit CharSet(std::string_view members) { add(members); }

    constexpr CharSet operator+(std::string_view more) const {
        CharSet both = *this;
        both.add(more);
        return both;
    }
    [[gnu::always_inline]] constexpr bool has(char c) const {
        return members_[static_cast<unsigned char>(c)];
    }
    constexpr bool has_all(std::string_view text) const { return run_length(text) == text.size(); }

    // How many characters at the start of `text` are members.
    constexpr std::size_t run_length(std::string_view text) const {
        const char* at = text.begin();
        while (at != text.end() && has(*at)) ++at;
        return static_cast<std::size_t>(at - text.begin());
    }

private:
    constexpr void add(std::string_view members) {
        for (const char c : members) members_[static_cast<unsigned char>(c)] = true;
    }

    std::array<bool, 256> members_{};
};

inline constexpr CharSet decimal_digits{"0123456789"};
inline constexpr CharSet hex_digits = decimal_digits + "abcdefABCDEF";
inline constexpr CharSet alphanumerics =
    decimal_digits + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

// Lets an unordered container of strings be searched with a view.
struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
};

}  // namespace gatehouse
