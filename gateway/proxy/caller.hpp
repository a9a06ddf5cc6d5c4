#pragma once

// Who is asking, and at which public address: X-Forwarded-* and Forwarded, in and out.

#include <span>
#include <string_view>

#include "http/message.hpp"
#include "http/peer.hpp"

namespace gatehouse::proxy {

// What the gateway saw, or else what a trusted proxy says that it saw. The views live as long as the request.
struct Caller {
    bool is_behind_trusted_proxy = false;
    net::IpAddress address;
    std::string_view address_text;
    std::string_view scheme;
    std::string_view authority;
    std::string_view port;
    std::string_view prefix;

    // The hops so far, which the next hop's fields go on from.
    std::string_view earlier_addresses;
    std::string_view earlier_forwarded;
};

// Takes the forwarding fields out of `head`, believed or not. Others of their family stay only if believed.
Caller take_caller(http::RequestHead& head, const http::Peer& peer,
                   std::span<const net::Network> trusted_proxies);

// `prefix` is all that has been stripped from the public path, here and before.
void add_forwarding_fields(http::Headers& headers, const Caller& caller, const http::Peer& peer,
                           std::string_view received_authority, std::string_view prefix);

}  // namespace gatehouse::proxy
