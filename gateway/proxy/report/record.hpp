#pragma once

#include "proxy/stream_info.hpp"

namespace gatehouse::proxy {

// What a client has been sent. The status is 0 until the response has begun.
struct ResponseSummary {
    int status = 0;
    std::optional<unsigned> grpc_status;
    std::uint64_t size = 0;
};

// Tells the request's filters, its meter and the worker's reporter how it has ended.
void record_ending(StreamInfo& info, const ResponseSummary& response);

}  // namespace gatehouse::proxy
