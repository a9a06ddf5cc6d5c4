#include "http/message/headers.hpp"

#include "base/text/text_buffer.hpp"

namespace gatehouse::http {

Headers Headers::deep_copy() const {
    Headers copy;
    for (const Field& field : *this) copy.add_copy(field);
    return copy;
}

void Headers::add_all(const Headers& others) {
    if (others.size_ > room_.size() - size_) grow(others.size_);
    std::ranges::copy(others, end());
    size_ += others.size_;
    repeated_tokens_ |= others.repeated_tokens_ | (tokens_ & others.tokens_);
    tokens_ |= others.tokens_;
}

void Headers::set(std::string_view name, std::string_view value) {
    const auto is_named = [name](const Field& field) { return field.is_named(name); };
    Field* const first = std::ranges::find_if(*this, is_named);
    if (first == end()) return add(name, value);
    first->value = value;
    first->is_one_off =
        std::any_of(first, end(), [&](const Field& field) { return field.is_one_off && is_named(field); });
    size_ = static_cast<std::size_t>(std::remove_if(first + 1, end(), is_named) - begin());
}

std::string_view Headers::joined(Token token, std::string_view separator) {
    if ((repeated_tokens_ & bit_of(token)) == 0 || count(token) < 2) return value(token);
    TextBuffer all;
    for (const Field& field : *this) {
        if (field.token == token && !field.value.empty())
            all << (all.empty() ? "" : separator) << field.value;
    }
    return arena_.copy(all.view());
}

bool Headers::lists(Token token, std::string_view member) const {
    return may_have(token) && std::ranges::any_of(*this, [&](const Field& field) {
               return field.token == token && gatehouse::lists(field.value, member);
           });
}

void Headers::grow(std::size_t more) {
    constexpr std::size_t usual_count = 32;
    const std::span<Field> larger = arena_.array<Field>(std::max(usual_count, 2 * size_ + more));
    std::ranges::copy(*this, larger.begin());
    room_ = larger;
}

void Headers::add_to_list(Token token, std::string_view member) {
    if (lists(token, member) || lists(token, "*")) return;
    Field* const field = std::ranges::find(*this, token, &Field::token);
    if (field == end()) return add(token, member);
    field->value = arena_.join({field->value, ", ", member});
}

}  // namespace gatehouse::http
