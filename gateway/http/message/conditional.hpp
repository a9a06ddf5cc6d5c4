#pragma once

// Conditional requests and ranges (RFC 9110, 13 and 14), for a response that the gateway has whole.

#include "http/message/message.hpp"

namespace gatehouse::http {

struct Slice {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

// `response` is for a body of `size` bytes, and has no Content-Length yet. It becomes what a GET or HEAD asks
// for, which may be a 206, 304, 412 or 416. Returns the part of the body to send.
Slice fit_to_request(ResponseHead& response, std::uint64_t size, const RequestHead& request);

}  // namespace gatehouse::http
