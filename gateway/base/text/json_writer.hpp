#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/text/text_buffer.hpp"

namespace gatehouse {

// Appends `text` with its control characters escaped as JSON escapes them, so that it stays on one line.
void append_on_one_line(TextBuffer& out, std::string_view text);
std::string on_one_line(std::string_view text);

// Writes JSON as it goes, without building a tree, for the request path. Strings must be UTF-8.
class JsonWriter {
public:
    explicit JsonWriter(TextBuffer& out) : out_{out} {}

    JsonWriter& open(char bracket);
    JsonWriter& close(char bracket);
    // Keys are the program's own and are not escaped.
    JsonWriter& key(std::string_view name);

    JsonWriter& string(std::string_view text);
    JsonWriter& string_or_null(std::string_view text) { return text.empty() ? raw("null") : string(text); }
    JsonWriter& number(std::uint64_t value);
    JsonWriter& raw(std::string_view json);

private:
    TextBuffer& out_;
    bool needs_comma_ = false;
};

}  // namespace gatehouse
