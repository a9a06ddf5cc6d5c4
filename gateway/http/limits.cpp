#include "http/limits.hpp"
#include "base/memory/limit.hpp"

namespace gatehouse::http {

Limits parse_limits(config::Section section) {
    Limits limits;
    section.read({"max_connections", "The most client connections at once"}, limits.max_connections,
                 {1, 10'000'000});
    if (const auto most = section.find_unless_false(
            {"max_connections_per_client", "The most connections from one address"}))
        limits.max_connections_per_client = most->integer({1, 10'000'000});
    const auto buffered = section.find(
        {"max_buffered", "The most memory for messages on their way; by default a quarter of what there is"});
    limits.max_buffered = buffered ? buffered->size({1_MiB, 1_MiB * 1_MiB}).value_or(0) : memory_limit() / 4;
    section.read_size({"max_head", "The largest request line and headers"}, limits.head.max_size,
                      {256, 1_MiB});
    section.read({"max_headers", "The most header fields in a request"}, limits.head.max_fields, {1, 4096});
    section.read({"max_streams", "The most HTTP/2 streams on one connection"}, limits.max_streams,
                 {1, 10'000});
    section.read_timeout({"head_timeout", "How long a client may take to send a request's head"},
                         limits.head_timeout);
    section.read_timeout({"body_timeout", "The longest pause in a request's body"}, limits.body_timeout);
    section.read_timeout({"keep_alive_timeout", "An idle client connection is closed after this long"},
                         limits.keep_alive_timeout);
    return limits;
}

}  // namespace gatehouse::http
