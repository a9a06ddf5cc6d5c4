#pragma once

#include <cstddef>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gatehouse {

// Random choices that are the same on every run. The standard's distributions differ between libraries.
class Dice {
public:
    explicit Dice(unsigned seed) : engine_{seed} {}

    std::size_t below(std::size_t bound) { return engine_() % bound; }
    bool one_in(std::size_t count) { return below(count) == 0; }
    std::string_view pick(std::initializer_list<std::string_view> choices) {
        return choices.begin()[below(choices.size())];
    }

    std::string bytes(std::size_t size) {
        std::string text(size, '\0');
        for (char& c : text) c = static_cast<char>(below(256));
        return text;
    }

    // Pieces of 1 to `longest` bytes.
    std::vector<std::string_view> split(std::string_view text, std::size_t longest) {
        std::vector<std::string_view> pieces;
        while (!text.empty()) {
            pieces.push_back(text.substr(0, 1 + below(longest)));
            text.remove_prefix(pieces.back().size());
        }
        return pieces;
    }

    template <typename T>
    void shuffle(std::vector<T>& items) {
        for (std::size_t left = items.size(); left > 1; --left)
            std::swap(items[left - 1], items[below(left)]);
    }

private:
    std::mt19937_64 engine_;
};

}  // namespace gatehouse
