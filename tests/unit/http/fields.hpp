#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "http/message/headers.hpp"

namespace gatehouse::http {

using FieldList = std::initializer_list<std::pair<std::string_view, std::string_view>>;

inline Headers headers_of(FieldList fields) {
    Headers headers;
    for (const auto& [name, value] : fields) headers.add(name, value);
    return headers;
}

// "a: 1|b: 2"
inline std::string text_of(const Headers& headers) {
    std::string text;
    for (const Field& field : headers) {
        text.append(text.empty() ? "" : "|").append(field.name).append(": ").append(field.value);
    }
    return text;
}

}  // namespace gatehouse::http
