#pragma once

#include <string>
#include <vector>

#include "config/section.hpp"
#include "proxy/request.hpp"

namespace gatehouse::proxy {

struct NamedTemplate {
    std::string name;
    routing::Template value;
};

// `request_headers` or `response_headers`, applied in the order of these members.
class HeaderEdits {
public:
    static HeaderEdits parse(config::Section section, const routing::Template::HasCapture& has_capture);

    void apply(http::Headers& headers, const Scope& scope) const;
    // Those that do not bring back a name which is removed or set. They are views of `trailers`.
    http::Headers permitted_trailers(const http::Headers& trailers) const;

    // Those that its values are made from.
    const std::vector<http::Key>& keys() const { return keys_; }

private:
    std::vector<http::Key> keys_;
    std::vector<std::string> remove_;
    std::vector<NamedTemplate> set_;  // A value that the request lacks removes the field.
    std::vector<NamedTemplate> set_if_absent_;
    std::vector<NamedTemplate> add_;
};

}  // namespace gatehouse::proxy
