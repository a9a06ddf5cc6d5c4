#include "http/limits.hpp"

namespace gatehouse::http {

Limits parse_limits(config::Section section) {
    Limits limits;
    section.read("max_connections", limits.max_connections, {1, 10'000'000});
    section.read_size("max_head", limits.head.max_size, {256, 1_MiB});
    section.read("max_headers", limits.head.max_fields, {1, 4096});
    section.read("max_streams", limits.max_streams, {1, 10'000});
    section.read_timeout("head_timeout", limits.head_timeout);
    section.read_timeout("body_timeout", limits.body_timeout);
    section.read_timeout("keep_alive_timeout", limits.keep_alive_timeout);
    section.reject_unknown_keys();
    return limits;
}

}  // namespace gatehouse::http
