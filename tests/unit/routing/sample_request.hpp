#pragma once

#include "http/fields.hpp"
#include "routing/request.hpp"

namespace gatehouse::routing {

// A request that owns all that routing sees of it, except the text of `fields`.
struct SampleRequest {
    SampleRequest(std::string_view method, std::string_view authority, std::string_view target,
                  http::FieldList fields = {})
        : head{.headers = http::headers_of(fields)} {
        head.method = arena.copy(method);
        head.authority = arena.copy(authority);
        head.path = arena.copy(target.substr(0, target.find('?')));
        head.query = arena.copy(target.substr(head.path.size()));
        request = {.head = &head,
                   .arena = &arena,
                   .path = Path::parse(head.path, arena).value(),
                   .host = host_for_matching(authority, arena)};
    }

    Arena arena;
    http::RequestHead head;
    Request request;
};

}  // namespace gatehouse::routing
