#include "http/message/token.hpp"

#include "base/text/text.hpp"

namespace gatehouse::http {
namespace {

// An open-addressed table, sparse enough that most other names meet an empty slot.
constexpr std::size_t slot_count = 512;

constexpr std::size_t first_slot(std::string_view name) {
    const auto letter = [](char c) { return static_cast<std::size_t>(c | 0x20); };
    return (name.size() * 131 + letter(name.front()) * 31 + letter(name.back()) * 3) % slot_count;
}

constexpr auto slots = [] {
    std::array<Token, slot_count> table{};
    for (std::size_t token = 1; token < token_names.size(); ++token) {
        std::size_t slot = first_slot(token_names[token]);
        while (table[slot] != Token::other) slot = (slot + 1) % slot_count;
        table[slot] = static_cast<Token>(token);
    }
    return table;
}();

}  // namespace

Token token_of(std::string_view name) {
    if (name.empty()) return Token::other;
    std::size_t slot = first_slot(name);
    while (slots[slot] != Token::other &&
           !equal_ignoring_case(token_names[static_cast<std::size_t>(slots[slot])], name)) {
        slot = (slot + 1) % slot_count;
    }
    return slots[slot];
}

}  // namespace gatehouse::http
