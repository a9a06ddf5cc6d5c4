#include "pattern.hpp"

#include <algorithm>
#include <cctype>

namespace lua_plugin {
namespace {

using Characters = Pattern::Characters;
using Item = Pattern::Item;
using Kind = Item::Kind;

unsigned char byte_of(char c) {
    return static_cast<unsigned char>(c);
}

// What "%" and this character stand for.
const Characters& class_named(char name) {
    static const std::array<Characters, 256> classes = [] {
        const std::pair<char, int (*)(int)> tests[] = {
            {'a', isalpha}, {'c', iscntrl}, {'d', isdigit}, {'g', isgraph}, {'l', islower},
            {'p', ispunct}, {'s', isspace}, {'u', isupper}, {'w', isalnum}, {'x', isxdigit}};
        std::array<Characters, 256> all;
        for (size_t c = 0; c < all.size(); ++c) all.at(c).set(c);
        for (const auto& [letter, test] : tests) {
            Characters& own = all.at(byte_of(letter));
            for (size_t c = 0; c < own.size(); ++c) own[c] = test(static_cast<int>(c)) != 0;
            all.at(static_cast<size_t>(toupper(letter))) = ~own;
        }
        all['z'] = Characters{1};
        all['Z'] = ~all['z'];
        return all;
    }();
    return classes.at(byte_of(name));
}

class Parser {
public:
    Parser(Pattern& pattern, std::string_view source) : pattern_{pattern}, rest_{source} {}

    void parse() {
        if (rest_.size() > Pattern::max_size) return fail("pattern too complex");
        while (!rest_.empty()) {
            if (pattern_.items.size() >= Pattern::max_items) return fail("pattern too complex");
            take_item();
        }
    }

private:
    void take_item() {
        const char next = rest_.size() > 1 ? rest_[1] : '\0';
        if (rest_[0] == '(') return take_opening(next == ')');
        if (rest_[0] == ')') return take_closing();
        if (rest_ == "$") return add({Kind::end}, 1);
        if (rest_[0] != '%') return take_characters();
        if (next == 'b' && rest_.size() < 4) return fail("malformed pattern (missing arguments to '%b')");
        if (next == 'b') return add({Kind::balanced, 0, rest_.substr(2, 2)}, 4);
        if (next == 'f') return take_frontier();
        if (next < '0' || next > '9') return take_characters();
        const auto capture = static_cast<uint8_t>(next - '1');
        if (capture >= pattern_.captures || pattern_.unfinished[capture])
            return fail("invalid capture index in pattern");
        pattern_.has_back_references = true;
        add({Kind::same_again, capture}, 2);
    }

    void take_opening(bool is_position) {
        if (pattern_.captures == Pattern::max_captures) return fail("too many captures");
        const auto capture = static_cast<uint8_t>(pattern_.captures++);
        (is_position ? pattern_.positions : pattern_.unfinished).set(capture);
        add({is_position ? Kind::position : Kind::open, capture}, is_position ? 2 : 1);
    }

    void take_closing() {
        for (size_t capture = pattern_.captures; capture-- > 0;) {
            if (!pattern_.unfinished[capture]) continue;
            pattern_.unfinished.reset(capture);
            return add({Kind::close, static_cast<uint8_t>(capture)}, 1);
        }
        fail("invalid pattern capture");
    }

    void take_frontier() {
        rest_.remove_prefix(2);
        if (!rest_.starts_with('[')) return fail("missing '[' after '%f' in pattern");
        Item item{Kind::frontier};
        if (take_set(item.characters)) add(item, 0);
    }

    void take_characters() {
        // The last of a run of plain characters may be the one that is repeated.
        const size_t plain = std::min(rest_.find_first_of("()%[.$*+-?"), rest_.size());
        if (plain > 2) return add({Kind::text, 0, rest_.substr(0, plain - 1)}, plain - 1);
        Item item{Kind::one};
        if (rest_ == "%") return fail("malformed pattern (ends with '%')");
        if (rest_[0] == '[') {
            if (!take_set(item.characters)) return;
        } else if (rest_[0] == '%') {
            item.characters = class_named(rest_[1]);
            rest_.remove_prefix(2);
        } else {
            rest_[0] == '.' ? item.characters.set() : item.characters.set(byte_of(rest_[0]));
            rest_.remove_prefix(1);
        }
        const char suffix = rest_.empty() ? '\0' : rest_[0];
        if (suffix == '+') add(item, 0);
        item.kind = suffix == '+' || suffix == '*' ? Kind::greedy
                    : suffix == '-'                ? Kind::lazy
                    : suffix == '?'                ? Kind::optional
                                                   : Kind::one;
        add(item, item.kind == Kind::one ? 0 : 1);
    }

    bool take_set(Characters& set) {
        const size_t first = rest_.starts_with("[^") ? 2 : 1;
        size_t end = first;
        while (end < rest_.size() && (end == first || rest_[end] != ']')) end += rest_[end] == '%' ? 2U : 1U;
        if (end >= rest_.size()) {
            fail("malformed pattern (missing ']')");
            return false;
        }
        for (size_t at = first; at < end; ++at) {
            if (rest_[at] == '%') {
                set |= class_named(rest_[++at]);
            } else if (at + 2 < end && rest_[at + 1] == '-') {
                set |= (~Characters{} << byte_of(rest_[at])) &
                       (~Characters{} >> (255U - byte_of(rest_[at + 2])));
                at += 2;
            } else {
                set.set(byte_of(rest_[at]));
            }
        }
        if (first == 2) set.flip();
        rest_.remove_prefix(end + 1);
        return true;
    }

    void add(const Item& item, size_t length) {
        pattern_.items.push_back(item);
        rest_.remove_prefix(length);
    }

    void fail(std::string_view message) { add({Kind::mistake, 0, message}, rest_.size()); }

    Pattern& pattern_;
    std::string_view rest_;
};

}  // namespace

Pattern::Pattern(std::string_view source) {
    items.reserve(std::min<size_t>(source.size(), 32));
    Parser{*this, source}.parse();
}

}  // namespace lua_plugin
