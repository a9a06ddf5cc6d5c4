#include "http/message/headers.hpp"

#include "base/text/text_buffer.hpp"

namespace gatehouse::http {

Headers Headers::deep_copy() const {
    Headers copy;
    for (const Field& field : *this) copy.add_copy(field);
    return copy;
}

void Headers::add_all(const Headers& others) {
    if (others.end() - others.begin() > list_.limit - list_.end) grow(others.size());
    list_.end = std::copy(others.begin(), others.end(), end());
    list_.repeated_tokens |= others.list_.repeated_tokens | (list_.tokens & others.list_.tokens);
    list_.tokens |= others.list_.tokens;
}

void Headers::set(std::string_view name, std::string_view value) {
    const auto is_named = [name](const Field& field) { return field.is_named(name); };
    Field* const first = std::ranges::find_if(*this, is_named);
    if (first == end()) return add(name, value);
    first->value = value;
    first->is_one_off =
        std::any_of(first, end(), [&](const Field& field) { return field.is_one_off && is_named(field); });
    remove_if([&](const Field& field) { return &field != first && is_named(field); });
}

std::size_t Headers::count_each(Token token) const {
    return static_cast<std::size_t>(std::ranges::count(*this, token, &Field::token));
}

std::string_view Headers::join_each(Token token, std::string_view separator) {
    TextBuffer all;
    for (const Field& field : *this) {
        if (field.token == token && !field.value.empty())
            all << (all.empty() ? "" : separator) << field.value;
    }
    return arena_.copy(all.view());
}

bool Headers::any_lists(Token token, std::string_view member) const {
    return std::ranges::any_of(*this, [&](const Field& field) {
        return field.token == token && gatehouse::lists(field.value, member);
    });
}

void Headers::remove_each(Token token) {
    remove_if([token](const Field& field) { return field.token == token; });
}

void Headers::find_tokens_again() {
    for (const Field& field : *this) list_.tokens |= bit_of(field.token);
}

void Headers::grow(std::size_t more) {
    constexpr std::size_t usual_count = 32;
    const std::span<Field> larger = arena_.array<Field>(std::max(usual_count, 2 * size() + more));
    list_.end = std::copy(begin(), end(), larger.data());
    list_.begin = larger.data();
    list_.limit = larger.data() + larger.size();
}

void Headers::add_to_list(Token token, std::string_view member) {
    if (lists(token, member) || lists(token, "*")) return;
    Field* const field = std::ranges::find(*this, token, &Field::token);
    if (field == end()) return add(token, member);
    field->value = arena_.join({field->value, ", ", member});
}

}  // namespace gatehouse::http
