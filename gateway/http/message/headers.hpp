#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "base/memory/arena.hpp"
#include "base/text/text.hpp"
#include "http/message/token.hpp"

namespace gatehouse::http {

struct Field {
    std::string_view name;  // In the letter case in which it was sent.
    std::string_view value;
    Token token;
    // HTTP/2 sends it as never indexed: it arrived so, or its value will not come again. A copy must keep
    // this.
    bool is_one_off = false;
    // The name starts a line of an HTTP/1 head, and is followed there by ": ".
    bool starts_a_line = false;

    bool is_named(std::string_view other) const { return equal_ignoring_case(name, other); }
};

// The fields of one message, in order. They are views: text that would not outlive the headers goes
// into arena() first.
class Headers {
public:
    Headers() = default;
    Headers(Headers&& other) noexcept { *this = std::move(other); }
    Headers& operator=(Headers&& other) noexcept {
        arena_ = std::move(other.arena_);
        room_ = std::exchange(other.room_, {});
        size_ = std::exchange(other.size_, 0);
        tokens_ = std::exchange(other.tokens_, 0);
        repeated_tokens_ = std::exchange(other.repeated_tokens_, 0);
        return *this;
    }
    ~Headers() = default;

    // One that owns all of its text.
    Headers deep_copy() const;
    Arena& arena() { return arena_; }

    Field* begin() { return room_.data(); }
    Field* end() { return room_.data() + size_; }
    const Field* begin() const { return room_.data(); }
    const Field* end() const { return room_.data() + size_; }
    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }

    [[gnu::always_inline]] void add(const Field& field) {
        if (size_ == room_.size()) grow();
        room_[size_++] = field;
        repeated_tokens_ |= tokens_ & bit_of(field.token);
        tokens_ |= bit_of(field.token);
    }
    void add(std::string_view name, std::string_view value) { add({name, value, token_of(name)}); }
    [[gnu::always_inline]] void add(Token token, std::string_view value) {
        add({name_of(token), value, token});
    }
    // Their text stays where it is.
    void add_all(const Headers& others);
    // With its text copied into the arena.
    void add_copy(const Field& field) {
        add({arena_.copy(field.name), arena_.copy(field.value), field.token, field.is_one_off});
    }
    // Takes the place of the first field of that name, and removes the others. It is never indexed if any
    // was.
    void set(std::string_view name, std::string_view value);

    // To the comma-separated list in such fields, unless it has that or "*".
    void add_to_list(Token token, std::string_view member);

    // False only if no field has a token from `first` to `last`. It looks at none.
    bool may_have(Token first, Token last) const {
        return (tokens_ & (2 * bit_of(last) - bit_of(first))) != 0;
    }
    const Field* find(Token token) const {
        return may_have(token) ? or_null(std::ranges::find(*this, token, &Field::token)) : nullptr;
    }
    const Field* find(std::string_view name) const {
        return or_null(std::ranges::find_if(*this, [&](const Field& field) { return field.is_named(name); }));
    }
    bool has(Token token) const { return find(token) != nullptr; }
    std::size_t count(Token token) const {
        if ((repeated_tokens_ & bit_of(token)) == 0) return has(token) ? 1 : 0;
        return static_cast<std::size_t>(std::ranges::count(*this, token, &Field::token));
    }
    // Of the first such field; empty if there is none.
    std::string_view value(Token token) const {
        const Field* const field = find(token);
        return field == nullptr ? std::string_view{} : field->value;
    }
    // The values of all such fields, as one.
    std::string_view joined(Token token, std::string_view separator = ", ");
    // Whether the comma-separated lists in such fields hold `member`, in any letter case.
    bool lists(Token token, std::string_view member) const;

    template <typename Predicate>
    void remove_if(Predicate unwanted) {
        size_ = static_cast<std::size_t>(std::remove_if(begin(), end(), unwanted) - begin());
    }
    void remove(Token token) {
        if (may_have(token)) remove_if([token](const Field& field) { return field.token == token; });
    }
    void remove(std::string_view name) {
        remove_if([name](const Field& field) { return field.is_named(name); });
    }

private:
    static constexpr std::uint64_t bit_of(Token token) {
        return std::uint64_t{1} << static_cast<unsigned>(token);
    }
    bool may_have(Token token) const { return (tokens_ & bit_of(token)) != 0; }
    const Field* or_null(const Field* field) const { return field == end() ? nullptr : field; }
    void grow(std::size_t more = 1);

    Arena arena_;
    std::span<Field> room_;
    std::size_t size_ = 0;
    // Those that have been added, and added twice. So a field's token must not be changed in place.
    std::uint64_t tokens_ = 0;
    std::uint64_t repeated_tokens_ = 0;
};

}  // namespace gatehouse::http
