#include "http/message/key.hpp"

#include <fmt/core.h>

#include "config/diagnostics.hpp"
#include "http/message/syntax.hpp"
#include "net/tls/client_certificate.hpp"

namespace gatehouse::http {
namespace {

// In the order of Key::Kind.
const std::vector<std::string> kind_names{"client_ip", "header", "cookie", "query", "var"};

}  // namespace

Result<Key> Key::parse(std::string_view text) {
    std::string_view name = text;
    const std::string kind_name = lower_case(take_until(name, ':'));
    const auto known = std::ranges::find(kind_names, kind_name);
    const auto kind = static_cast<Kind>(known - kind_names.begin());
    if (known == kind_names.end() || name.empty() != (kind == Kind::client_ip)) {
        return Error{fmt::format(
            R"("{}" is not one of client_ip, header:NAME, cookie:NAME, query:NAME and var:NAME{})", text,
            known == kind_names.end() ? config::suggestion(kind_name, kind_names) : "")};
    }
    if (kind == Kind::header && !is_token(name))
        return Error{fmt::format(R"("{}" is not a header name)", name)};
    Key key{kind, kind == Kind::header ? lower_case(name) : std::string{name}};
    if (key.is_set_by_filters() && name.starts_with("client_cert")) {
        const std::vector<std::string> variables{net::client_certificate_variables.begin(),
                                                 net::client_certificate_variables.end()};
        return Error{
            fmt::format(R"(nothing sets the variable "{}"{})", name, config::suggestion(name, variables))};
    }
    return key;
}

bool Key::is_set_by_filters() const {
    return kind == Kind::var && std::ranges::count(net::client_certificate_variables, name) == 0;
}

std::string Key::text() const {
    return kind_names.at(static_cast<std::size_t>(kind)) + (name.empty() ? "" : ":" + name);
}

}  // namespace gatehouse::http
