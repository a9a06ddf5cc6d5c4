#pragma once

// Who is asking, and at which public address: X-Forwarded-* and Forwarded, in and out.

#include <span>
#include <string_view>

#include "config/section.hpp"
#include "http/message/message.hpp"
#include "http/server/peer.hpp"

namespace gatehouse::route {

// What the gateway saw, or else what a trusted proxy says that it saw. The views live as long as the request.
struct Caller {
    bool is_behind_trusted_proxy = false;
    net::IpAddress address;
    std::string_view address_text;
    std::string_view scheme;
    std::string_view authority;
    std::string_view port;
    std::string_view prefix;

    std::string_view earlier_addresses;  // The hops so far, which X-Forwarded-For goes on from.
};

// Which peers are believed, and about what.
struct TrustedProxies {
    std::vector<net::Network> networks;
    bool about_address = true;
    bool about_scheme = true;
    bool about_host = false;
    bool about_port = false;
    bool about_prefix = false;
    std::vector<std::string> other_headers;  // Of the X-Forwarded family, which are passed on unread.

    // Reads `trusted_proxies` and `trusted_headers`.
    static TrustedProxies parse(config::Section& gateway);
};

// Takes the forwarding fields out of `head`, believed or not. Others of their family stay only if believed.
Caller take_caller(http::RequestHead& head, const http::Peer& peer, const TrustedProxies& trusted);

// `prefix` is all that has been stripped from the public path, here and before.
void add_forwarding_fields(http::Headers& headers, const Caller& caller, const http::Peer& peer,
                           std::string_view prefix);

}  // namespace gatehouse::route
