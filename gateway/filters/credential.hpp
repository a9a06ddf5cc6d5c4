#pragma once

#include "filters/builtin.hpp"
#include "routing/key.hpp"

namespace gatehouse::filters {

// Where in a request a token or key is.
class CredentialPlace {
public:
    // Reads `from`.
    CredentialPlace(config::Section& section, std::string default_header);

    // A backend might believe another copy than the one that was checked, so there must be only one.
    Result<std::string_view, Outcome> find_in(const routing::Request& request) const;
    const http::Key& key() const { return key_; }
    bool is_header(std::string_view name) const {
        return key_.kind == http::Key::Kind::header && key_.name == name;
    }

private:
    http::Key key_;
};

}  // namespace gatehouse::filters
