#pragma once

#include <string_view>

#include "http/message/headers.hpp"

namespace gatehouse::fuzz {

// Each target defines this. It must hold for any bytes.
void check_input(std::string_view input);

// These abort on a broken promise, which makes libFuzzer keep the input.
void require(bool holds, std::string_view promise);
void require_equal(std::string_view actual, std::string_view expected, std::string_view promise);

// Each line of the form "name:value" is a field.
inline http::Headers fields_in(std::string_view input) {
    http::Headers fields;
    while (!input.empty()) {
        std::string_view line = take_until(input, '\n');
        const std::string_view name = take_until(line, ':');
        fields.add(name, trim(line));
    }
    return fields;
}

inline bool has_any_of(std::string_view text, std::string_view characters) {
    return text.find_first_of(characters) != std::string_view::npos;
}

// CR, LF or NUL
inline bool could_break_a_line(std::string_view text) {
    return has_any_of(text, {"\r\n\0", 3});
}

}  // namespace gatehouse::fuzz
