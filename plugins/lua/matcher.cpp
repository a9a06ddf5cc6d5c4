#include "matcher.hpp"

#include <utility>
#include "run.hpp"
#include "values.hpp"

namespace lua_plugin {
namespace {

using ItemKind = Pattern::Item::Kind;

constexpr size_t steps_between_charges = 4096;
constexpr size_t max_remembered = size_t{1} << 26;

}  // namespace

std::optional<size_t> Matcher::match_at(size_t start) {
    size_t at = start;
    for (size_t index = 0; index < pattern_.items.size(); ++index) {
        count_steps(1);
        if (!advance(index, at) && !choose_again(index, at)) return std::nullopt;
    }
    // The places on the way here have not failed.
    choices_.clear();
    visited_.clear();
    steps_since_match_ = 0;
    return at;
}

bool Matcher::advance(size_t index, size_t& at) {
    const Pattern::Item& item = pattern_.items[index];
    auto& [from, to] = captures_.at(item.capture);
    switch (item.kind) {
    case ItemKind::text: return skip(item.text, at);
    case ItemKind::one: return has(item, at++);
    case ItemKind::optional:
    case ItemKind::greedy:
    case ItemKind::lazy: return repeat(index, at);
    case ItemKind::frontier:
        return !(at == 0 ? item.characters[0] : has(item, at - 1)) &&
               (at == text_.size() ? item.characters[0] : has(item, at));
    case ItemKind::balanced: return skip_balanced(item.text, at);
    case ItemKind::open:
    case ItemKind::position: from = at; return true;
    case ItemKind::close: to = at; return true;
    case ItemKind::same_again:
        return !pattern_.positions[item.capture] && skip(text_.substr(from, to - from), at);
    case ItemKind::end: return at == text_.size();
    case ItemKind::mistake: luaL_error(lua_, "%s", item.text.data());
    }
    return false;
}

bool Matcher::repeat(size_t index, size_t& at) {
    const Pattern::Item& item = pattern_.items[index];
    if (!is_first_visit(index, at)) return false;
    const size_t from = at;
    if (item.kind == ItemKind::optional && has(item, at)) ++at;
    for (; item.kind == ItemKind::greedy && has(item, at) && is_first_visit(index, at + 1); ++at)
        count_steps(1);
    if (at > from || item.kind == ItemKind::lazy) choices_.push_back({index, from, at});
    return true;
}

bool Matcher::choose_again(size_t& index, size_t& at) {
    for (; !choices_.empty(); choices_.pop_back()) {
        Choice& choice = choices_.back();
        const Pattern::Item& item = pattern_.items[choice.item];
        const bool is_lazy = item.kind == ItemKind::lazy;
        if (is_lazy ? !has(item, choice.to) || !is_first_visit(choice.item, choice.to + 1)
                    : choice.to == choice.from)
            continue;
        index = choice.item;
        at = is_lazy ? ++choice.to : --choice.to;
        return true;
    }
    return false;
}

bool Matcher::skip(std::string_view wanted, size_t& at) {
    count_steps(wanted.size() / 16);
    const bool is_there = text_.substr(at).starts_with(wanted);
    at += wanted.size();
    return is_there;
}

bool Matcher::skip_balanced(std::string_view brackets, size_t& at) {
    if (at == text_.size() || text_[at] != brackets[0]) return false;
    for (size_t depth = 1; ++at < text_.size(); count_steps(1)) {
        if (text_[at] == brackets[1]) {
            --depth;
        } else if (text_[at] == brackets[0]) {
            ++depth;
        }
        if (depth > 0) continue;
        ++at;
        return true;
    }
    return false;
}

// An item has one choice open at most, so wherever it has been before, all that could follow has failed.
bool Matcher::is_first_visit(size_t index, size_t at) {
    if (visited_.empty()) return true;
    auto visited = visited_[index * (text_.size() + 1) + at];
    const bool is_first = !visited;
    visited = true;
    return is_first;
}

void Matcher::count_steps(size_t count) {
    uncharged_steps_ += count;
    if (uncharged_steps_ < steps_between_charges) return;
    steps_since_match_ += std::exchange(uncharged_steps_, 0);
    const size_t places = pattern_.items.size() * (text_.size() + 1);
    if (visited_.empty() && steps_since_match_ > places / 16 && places <= max_remembered &&
        !pattern_.has_back_references)
        visited_.assign(places, false);
    Run::of(lua_).charge_time();
}

void Matcher::push_capture(size_t index, std::string_view whole) const {
    if (index >= pattern_.captures) {
        if (index > 0)
            luaL_error(lua_, "invalid capture index %%%d in replacement string", static_cast<int>(index + 1));
        push_text(lua_, whole);
        return;
    }
    if (pattern_.unfinished[index]) luaL_error(lua_, "unfinished capture");
    const auto [from, to] = captures_.at(index);
    if (pattern_.positions[index]) return lua_pushinteger(lua_, static_cast<lua_Integer>(from + 1));
    push_text(lua_, text_.substr(from, to - from));
}

int Matcher::push_captures(std::string_view whole) const {
    const int count = std::max(static_cast<int>(pattern_.captures), 1);
    luaL_checkstack(lua_, count, "too many captures");
    for (int index = 0; index < count; ++index) push_capture(static_cast<size_t>(index), whole);
    return count;
}

}  // namespace lua_plugin
