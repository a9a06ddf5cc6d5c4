#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "routing/request.hpp"

namespace gatehouse::routing {

// Names a part of a request: "client_ip", "header:NAME", "cookie:NAME", "query:NAME" or "var:NAME".
struct Key {
    enum class Kind : std::uint8_t { client_ip, header, cookie, query, var };

    Kind kind;
    std::string name;

    static Result<Key> parse(std::string_view text);
    std::string text() const;

    // Whether `test` holds for any of its values, which it is given in order. Query values are decoded.
    bool any_value(const Request& request, const std::function<bool(std::string_view)>& test) const;
    // The first value. A variable's are all vouched for, and are joined by commas.
    std::optional<std::string_view> value_in(const Request& request) const;
};

// Whether one "name=value" of a query is called `name`, once decoded.
bool is_parameter_named(std::string_view parameter, std::string_view name);

}  // namespace gatehouse::routing
