#pragma once

#include <optional>

#include "lua_headers.hpp"
#include "pattern.hpp"

namespace lua_plugin {

// Matches a pattern as Lua does, but charges its time to the run. Once a search has been long, it remembers
// where each repetition has failed, so that only "%b" and back-references make it worse than linear in the
// text.
class Matcher {
public:
    // Both texts outlive it.
    Matcher(lua_State* lua, std::string_view text, std::string_view pattern)
        : lua_{lua}, text_{text}, pattern_{pattern} {}

    // The end of the match that begins at `start`. It may raise an error, or yield.
    std::optional<size_t> match_at(size_t start);

    // These are about the last match, which was `whole`. That stands for the first capture if there is none.
    void push_capture(size_t index, std::string_view whole) const;
    int push_captures(std::string_view whole) const;
    size_t capture_count() const { return pattern_.captures; }

private:
    // An item that could have taken less, or more.
    struct Choice {
        size_t item;
        size_t from;
        size_t to;
    };

    bool advance(size_t index, size_t& at);
    bool repeat(size_t index, size_t& at);
    bool skip_balanced(std::string_view brackets, size_t& at);
    bool skip(std::string_view wanted, size_t& at);
    bool choose_again(size_t& index, size_t& at);
    bool has(const Pattern::Item& item, size_t at) const {
        return at < text_.size() && item.characters[static_cast<unsigned char>(text_[at])];
    }
    bool is_first_visit(size_t index, size_t at);
    void count_steps(size_t count);

    lua_State* lua_;
    std::string_view text_;
    Pattern pattern_;
    std::array<std::pair<size_t, size_t>, Pattern::max_captures> captures_;
    std::vector<Choice> choices_;
    std::vector<bool> visited_;  // By item and place. Empty until it is worth it.
    size_t steps_since_match_ = 0;
    size_t uncharged_steps_ = 0;
};

}  // namespace lua_plugin
