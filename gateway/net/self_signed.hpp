#pragma once

#include <string>
#include <vector>

#include "net/certificate.hpp"

namespace gatehouse::net {

// A certificate for `names`, which are host names in lower case or IP addresses. It is kept as `<path>.crt`
// and `<path>.key` and reused while it fits, so that a client that was told to trust it goes on doing so.
Result<Certificate> keep_self_signed(const std::vector<std::string>& names, const std::string& path);

}  // namespace gatehouse::net
