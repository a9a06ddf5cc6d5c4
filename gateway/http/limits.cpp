#include "http/limits.hpp"

namespace gatehouse::http {

Limits parse_limits(config::Section section) {
    Limits limits;
    section.read({"max_connections", "The most client connections at once"}, limits.max_connections,
                 {1, 10'000'000});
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
