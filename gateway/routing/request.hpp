#pragma once

#include <string_view>

#include "http/message/message.hpp"
#include "http/server/peer.hpp"
#include "routing/path.hpp"

namespace gatehouse::routing {

// What routes and templates may know about a request.
struct Request {
    const http::RequestHead* head = nullptr;
    Arena* arena = nullptr;  // For text that is decoded on the way.
    Path path;
    std::string_view host;  // See host_for_matching().
    net::IpAddress client;  // The first address that is not a trusted proxy.
    std::string_view client_text;
    http::ListenerId listener{};
    std::span<const net::Variable> variables;
};

// Of a sound authority, which outlives it: in lower case, without a port or a final dot.
std::string_view host_for_matching(std::string_view authority, Arena& arena);

}  // namespace gatehouse::routing
