#pragma once

#include "setup/dry_run/test_request.hpp"

namespace gatehouse::review {

// The request in a JSON access record, or in a line of the common or combined log format, which may start
// with the host. `host` stands in where the line has none. Nothing for any other line.
std::optional<setup::TestRequest> request_in(std::string_view line, const std::string& host);

}  // namespace gatehouse::review
