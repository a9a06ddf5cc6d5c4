#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "filters/jwt/token.hpp"
#include "filters/jwt/verifying_key.hpp"

namespace gatehouse::filters {

// One whose signature is good. Its times are checked at each use.
struct VerifiedToken {
    std::string text;
    Claims claims;
    std::optional<Outcome> flaw;

    std::size_t size() const { return 2 * sizeof(VerifiedToken) + text.size() + claims.size(); }
};

// The tokens that one worker has verified with one set of keys. The oldest make room.
class alignas(64) TokenCache {
public:
    static constexpr std::size_t max_size = 16 << 20;

    // Other keys than last time empty it.
    std::shared_ptr<const VerifiedToken> find(std::string_view text,
                                              const std::shared_ptr<const KeySet>& keys) {
        if (keys != keys_) {
            *this = {};
            keys_ = keys;
        }
        const auto found = by_text_.find(text);
        return found == by_text_.end() ? nullptr : found->second;
    }

    // After find() has missed it.
    void add(std::shared_ptr<const VerifiedToken> token) {
        for (size_ += token->size(); size_ > max_size && !by_age_.empty(); by_age_.pop_front()) {
            size_ -= by_age_.front()->size();
            by_text_.erase(by_text_.find(by_age_.front()->text));
        }
        by_age_.push_back(token.get());
        const std::string_view text = token->text;
        by_text_.emplace(text, std::move(token));
    }

private:
    std::shared_ptr<const KeySet> keys_;
    std::unordered_map<std::string_view, std::shared_ptr<const VerifiedToken>> by_text_;
    std::deque<const VerifiedToken*> by_age_;
    std::size_t size_ = 0;
};

}  // namespace gatehouse::filters
