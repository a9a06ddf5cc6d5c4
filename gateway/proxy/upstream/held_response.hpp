#pragma once

#include <optional>

#include "base/memory/byte_queue.hpp"
#include "http/message/message.hpp"

namespace gatehouse::proxy {

// As much of a backend's response as arrived before it was paused, kept until it is known whether the client
// is to see it.
struct HeldResponse {
    http::ResponseHead head;
    ByteQueue body;
    std::optional<http::Headers> trailers;  // Once it has ended.
    std::optional<Failure> failure;         // If it broke off.
};

}  // namespace gatehouse::proxy
