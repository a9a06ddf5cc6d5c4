#include "filled_headers.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <span>
#include <utility>
#include <vector>

namespace lua_plugin {
namespace {

// Names, single signs, and strings, which keep their opening quote.
using Tokens = std::span<const std::string_view>;

bool is_name_character(unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
}

// Of the "[[...]]" or "[=[...]=]" that `text` starts with. 0 if it does not.
size_t long_bracket_length(std::string_view text) {
    const size_t second = text.find_first_not_of('=', 1);
    if (!text.starts_with('[') || second == std::string_view::npos || text[second] != '[') return 0;
    const std::string closing = ']' + std::string(second - 1, '=') + ']';
    return std::min(text.find(closing), text.size()) + closing.size();
}

std::vector<std::string_view> tokens_of(std::string_view text) {
    std::vector<std::string_view> tokens;
    while (!text.empty()) {
        size_t size = 1;
        if (text.starts_with("--")) {
            size = long_bracket_length(text.substr(2));
            size = size == 0 ? text.find('\n') : size + 2;
        } else if (const size_t length = long_bracket_length(text); length > 0) {
            size = length;
        } else if (text[0] == '"' || text[0] == '\'') {
            while (size < text.size() && text[size] != text[0]) size += text[size] == '\\' ? 2U : 1U;
            tokens.push_back(text.substr(0, size++));
        } else if (std::isspace(static_cast<unsigned char>(text[0])) == 0) {
            while (is_name_character(static_cast<unsigned char>(text[0])) && size < text.size() &&
                   is_name_character(static_cast<unsigned char>(text[size])))
                ++size;
            tokens.push_back(text.substr(0, size));
        }
        text.remove_prefix(std::min(size, text.size()));
    }
    return tokens;
}

bool start_with(Tokens tokens, std::initializer_list<std::string_view> wanted) {
    return tokens.size() >= wanted.size() && std::equal(wanted.begin(), wanted.end(), tokens.begin());
}

bool is_string(std::string_view token) {
    return token.starts_with('"') || token.starts_with('\'');
}

bool is_about_the_caller(std::string_view name) {
    constexpr std::array starts{
        "accept",     "authorization", "baggage",          "cache-control", "content-",   "cookie", "date",
        "if-",        "origin",        "pragma",           "range",         "referer",    "sec-",   "trace",
        "user-agent", "x-b3-",         "x-correlation-id", "x-request-id",  "x-trace-id", "via"};
    return !name.empty() && std::none_of(starts.begin(), starts.end(),
                                         [&](const char* start) { return name.starts_with(start); });
}

class Reader {
public:
    explicit Reader(const gatehouse::HeaderList& values) : values_{values.begin(), values.end()} {}

    void read(Tokens rest) {
        const Tokens after = rest.subspan(1);
        if (rest[0] == "function") {
            const auto opening = std::find(after.begin(), after.end(), "(");
            const std::string_view parameter = after.end() - opening > 1 ? opening[1] : "";
            if (start_with(after, {"on_response"}) || std::exchange(is_on_response_next_, false)) {
                responses_.insert(parameter);
            } else {
                responses_.erase(parameter);
            }
        }
        if (start_with(rest, {"on_response", "=", "function"})) is_on_response_next_ = true;
        if (start_with(after, {"="})) variables_[rest[0]] = text_at(after.subspan(1));
        if (responses_.contains(rest[0]) || rest[0].starts_with("res")) return;

        // A fixed text that is added beside the client's own vouches for nothing.
        const bool adds_a_value = start_with(after, {":", "add_header", "("}) && after.size() > 6 &&
                                  !(is_string(after[5]) && after[6] == ")");
        if (start_with(after, {":", "set_header", "("}) || adds_a_value)
            filled_.insert(text_at(after.subspan(3)));
        if (start_with(after, {":", "remove_header", "("})) removed_.insert(text_at(after.subspan(3)));
        if (start_with(after, {":", "header", "("})) read_.insert(text_at(after.subspan(3)));
        if (const std::string key = start_with(after, {":", "key", "("}) ? text_at(after.subspan(3)) : "";
            key.starts_with("header:"))
            read_.insert(key.substr(key.find(':') + 1));
    }

    std::set<std::string> take() {
        std::erase_if(filled_, [&](const std::string& name) {
            return (read_.contains(name) && !removed_.contains(name)) || !is_about_the_caller(name);
        });
        return std::move(filled_);
    }

private:
    // Of the expression that starts there, in lower case. Empty if it is not known.
    std::string text_at(Tokens tokens) const {
        const bool is_value = start_with(tokens, {"gatehouse", ".", "values", "."});
        tokens = tokens.subspan(is_value ? 4 : 0);
        if (tokens.empty() || start_with(tokens.subspan(1), {"."})) return "";
        std::string text;
        if (is_string(tokens[0])) {
            text = tokens[0].substr(1);
        } else if (const auto& known = is_value ? values_ : variables_; known.contains(tokens[0])) {
            text = known.at(tokens[0]);
        } else if (is_value && start_with(tokens.subspan(1), {"or"})) {
            text = text_at(tokens.subspan(2));
        }
        std::transform(text.begin(), text.end(), text.begin(),
                       [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
        return text;
    }

    std::map<std::string_view, std::string> values_;
    std::map<std::string_view, std::string> variables_;
    std::set<std::string_view> responses_;  // What the script calls them.
    std::set<std::string> filled_;
    std::set<std::string> read_;
    std::set<std::string> removed_;
    bool is_on_response_next_ = false;
};

}  // namespace

std::set<std::string> filled_headers(std::string_view source, const gatehouse::HeaderList& values) {
    const std::vector<std::string_view> tokens = tokens_of(source);
    Reader reader{values};
    for (Tokens rest = tokens; !rest.empty(); rest = rest.subspan(1)) reader.read(rest);
    return reader.take();
}

}  // namespace lua_plugin
