#include "http/message/token.hpp"

#include "base/text/text.hpp"

namespace gatehouse::http {
namespace {

// An open-addressed table, sparse enough that most other names meet an empty slot.
constexpr std::size_t slot_count = 1024;

constexpr std::size_t first_slot(std::string_view name) {
    // The bit of a letter's case is shifted out, or cut off.
    const auto byte = [](char c) { return std::size_t{static_cast<unsigned char>(c)}; };
    return ((byte(name.front()) + name.size() * 3) * 32 + byte(name.back()) % 32) % slot_count;
}

constexpr auto slots = [] {
    std::array<Token, slot_count + token_names.size()> table{};
    for (std::size_t token = 1; token < token_names.size(); ++token) {
        std::size_t slot = first_slot(token_names[token]);
        while (table[slot] != Token::other) ++slot;
        table[slot] = static_cast<Token>(token);
    }
    return table;
}();

}  // namespace

Token token_of(std::string_view name) {
    if (name.empty()) return Token::other;
    std::size_t slot = first_slot(name);
    while (slots[slot] != Token::other && !is_keyword(name, name_of(slots[slot]))) ++slot;
    return slots[slot];
}

}  // namespace gatehouse::http
