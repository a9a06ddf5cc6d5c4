#pragma once

// Spring's configuration files, flattened as Spring flattens them: "a.b[0].c" and its text.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace gatehouse::migrate {

// Line 0 stands for the file as a whole.
struct Place {
    std::string file;
    std::uint32_t line = 0;

    std::string text() const { return line == 0 ? file : file + ':' + std::to_string(line); }
};

struct Entry {
    std::string key;
    std::string value;
    Place place;
};

// The entries between two "---" lines, in their order.
using Document = std::vector<Entry>;
using Overrides = std::map<std::string, std::string>;

// No line of a file is ever shown in a mistake, since it may hold a secret.
struct Mistake {
    Place place;
    std::uint32_t column = 1;
    std::string message;
};
using Mistakes = std::vector<Mistake>;

// By the file's ending. Maven's @name@ is a mistake unless `overrides` has the name.
std::vector<Document> read_documents(const std::string& path, const Overrides& overrides, Mistakes& mistakes);

// Both take text whose lines end in "\n".
std::vector<Document> parse_yaml(const std::string& text, const std::string& file, Mistakes& mistakes);
std::vector<Document> parse_properties(std::string_view text, const std::string& file, Mistakes& mistakes);

// Bytes that are not UTF-8 are read as Latin-1, the encoding of Java's .properties.
std::string as_utf8(std::string_view bytes);

}  // namespace gatehouse::migrate
