#include <boost/locale/utf.hpp>

#include "base/text/text.hpp"
#include "migrate/spring/documents.hpp"

namespace gatehouse::migrate {
namespace {

constexpr CharSet properties_blanks{" \t\f"};

void skip_blanks(std::string_view& text) {
    text.remove_prefix(properties_blanks.run_length(text));
}

bool is_continued(std::string_view line) {
    return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

// After "\u": four digits, or the two halves of a surrogate pair.
bool take_unicode_escape(std::string_view& text, std::string& out) {
    std::u16string units;
    while (text.size() >= 4) {
        const auto unit = parse_digits<std::uint16_t>(text.substr(0, 4), 16);
        if (!unit) return false;
        units += static_cast<char16_t>(*unit);
        text.remove_prefix(4);
        auto next = units.begin();
        const auto point = boost::locale::utf::utf_traits<char16_t>::decode(next, units.end());
        if (boost::locale::utf::is_valid_codepoint(point)) {
            boost::locale::utf::utf_traits<char>::encode(point, std::back_inserter(out));
            return true;
        }
        if (!text.starts_with("\\u")) return false;
        text.remove_prefix(2);
    }
    return false;
}

// Up to the first of `ends` that is not escaped.
std::optional<std::string> take_unescaped(std::string_view& text, const CharSet& ends) {
    constexpr std::string_view letters = "tnrf";
    std::string out;
    while (!text.empty() && !ends.has(text.front())) {
        const bool is_escaped = text.front() == '\\' && text.size() > 1;
        const char c = text[is_escaped ? 1 : 0];
        text.remove_prefix(is_escaped ? 2 : 1);
        if (is_escaped && c == 'u') {
            if (!take_unicode_escape(text, out)) return std::nullopt;
        } else {
            const std::size_t letter = is_escaped ? letters.find(c) : std::string_view::npos;
            out += letter == std::string_view::npos ? c : "\t\n\r\f"[letter];
        }
    }
    return out;
}

std::optional<Entry> parse_assignment(std::string_view line, const Place& place) {
    const auto key = take_unescaped(line, properties_blanks + "=:");
    skip_blanks(line);
    if (line.starts_with('=') || line.starts_with(':')) line.remove_prefix(1);
    skip_blanks(line);
    const auto value = take_unescaped(line, CharSet{""});
    if (!key || !value) return std::nullopt;
    return Entry{*key, *value, place};
}

}  // namespace

std::vector<Document> parse_properties(std::string_view text, const std::string& file, Mistakes& mistakes) {
    std::vector<Document> documents(1);
    std::uint32_t number = 0;
    const auto next_line = [&] {
        ++number;
        std::string_view line = take_until(text, '\n');
        skip_blanks(line);
        return line;
    };
    while (!text.empty()) {
        std::string line{next_line()};
        if (trim(line) == "#---" || trim(line) == "!---") documents.emplace_back();
        if (line.empty() || line.starts_with('#') || line.starts_with('!')) continue;
        const Place place{file, number};
        while (is_continued(line)) {
            line.pop_back();
            line += next_line();
        }
        if (auto entry = parse_assignment(line, place)) {
            documents.back().push_back(std::move(*entry));
        } else {
            mistakes.push_back(
                {place, 1, R"("\u" needs the four hexadecimal digits of a character after it)"});
        }
    }
    std::erase_if(documents, [](const Document& document) { return document.empty(); });
    return documents;
}

}  // namespace gatehouse::migrate
