#pragma once

// Reads the setting that says where a `jwt` filter's keys are. Mistakes are reported there.

#include "config/section.hpp"
#include "filters/jwt/verifying_key.hpp"
#include "http/message/uri.hpp"

namespace gatehouse::filters {

// `source` is the `jwks_url` of `section`.
std::optional<http::Url> read_jwks_url(config::Section& section, const config::Setting& source);
// `source` is a `jwks_file`, a `public_key` or a `secret`.
std::optional<KeySet> read_fixed_keys(const config::Setting& source);

// Whether someone on the network could answer in its place.
bool is_plain_http_off_loopback(const http::Url& url);

}  // namespace gatehouse::filters
