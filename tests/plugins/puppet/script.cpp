#include "script.hpp"

#include <algorithm>

namespace puppet {
namespace {

std::string unescape(std::string_view word) {
    std::string plain;
    for (size_t index = 0; index < word.size(); ++index) {
        if (word[index] == '%') {
            plain += static_cast<char>(std::stoi(std::string{word.substr(index + 1, 2)}, nullptr, 16));
            index += 2;
        } else {
            plain += word[index];
        }
    }
    return plain;
}

}  // namespace

Step::Step(std::string_view text, const std::string& results) {
    for (const auto word : split(text, ' ')) words_.push_back(word == "@" ? results : unescape(word));
}

std::string Step::text(size_t index) const {
    return index < words_.size() && words_[index] != "-" ? words_[index] : "";
}

int64_t Step::number(size_t index) const {
    return text(index).empty() ? 0 : std::stoll(text(index));
}

Step Step::from(size_t index) const {
    Step rest = *this;
    rest.words_.erase(rest.words_.begin(), rest.words_.begin() + static_cast<std::ptrdiff_t>(index));
    return rest;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    while (!text.empty()) {
        const size_t end = std::min(text.find(separator), text.size());
        if (end > 0) parts.push_back(text.substr(0, end));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return parts;
}

void append_result(std::string& results, const Result& result) {
    if (result) results += (results.empty() ? "" : "|") + *result;
}

}  // namespace puppet
