#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace gatehouse::http {

// Names a part of a request: "client_ip", "header:NAME", "cookie:NAME", "query:NAME" or "var:NAME".
struct Key {
    enum class Kind : std::uint8_t { client_ip, header, cookie, query, var };

    Kind kind = Kind::client_ip;
    std::string name;

    static Result<Key> parse(std::string_view text);
    bool is_set_by_filters() const;
    std::string text() const;
    bool operator==(const Key&) const = default;
};

}  // namespace gatehouse::http
