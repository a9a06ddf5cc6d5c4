#include "proxy/caller.hpp"

#include "http/syntax.hpp"

namespace gatehouse::proxy {
namespace {

using http::Token;

std::string_view first_of(std::string_view list) {
    return trim(take_until(list, ','));
}

std::string_view take_last(std::string_view& list) {
    const std::size_t comma = list.rfind(',');
    const std::string_view last = trim(list.substr(comma + 1));
    list = list.substr(0, comma == std::string_view::npos ? 0 : comma);
    return last;
}

// Of one element of Forwarded, such as: for="[::1]:80";proto=https
std::string_view parameter_of(std::string_view element, std::string_view name) {
    while (!element.empty()) {
        std::string_view value = take_until(element, ';');
        if (!equal_ignoring_case(trim(take_until(value, '=')), name)) continue;
        value = trim(value);
        return value.size() >= 2 && value.front() == '"' ? value.substr(1, value.size() - 2) : value;
    }
    return {};
}

// Some proxies add a port.
std::optional<net::IpAddress> parse_node(std::string_view text) {
    if (const auto bare = net::IpAddress::parse(text)) return bare;
    const std::string_view host = http::parse_authority(text).value_or(http::Authority{}).host;
    return net::IpAddress::parse(host.starts_with('[') ? host.substr(1, host.size() - 2) : host);
}

// Each trusted hop vouches for the one before it, and what the first other hop claims is not believed.
void find_first_untrusted_hop(Caller& caller, std::span<const net::Network> trusted_proxies, Arena& arena) {
    const bool by_forwarded = caller.earlier_addresses.empty();
    std::string_view hops = by_forwarded ? caller.earlier_forwarded : caller.earlier_addresses;
    while (!hops.empty() && net::any_contains(trusted_proxies, caller.address)) {
        const std::string_view hop = take_last(hops);
        const auto address = parse_node(by_forwarded ? parameter_of(hop, "for") : hop);
        if (!address) break;
        caller.address = *address;
    }
    caller.address_text = arena.copy(net::IpText{caller.address}.view());
    if (by_forwarded && !caller.earlier_forwarded.empty()) caller.earlier_addresses = caller.address_text;
}

void believe_proxy(Caller& caller, http::Headers& headers, std::span<const net::Network> trusted_proxies) {
    caller.earlier_addresses = headers.joined(Token::x_forwarded_for);
    caller.earlier_forwarded = headers.joined(Token::forwarded);
    find_first_untrusted_hop(caller, trusted_proxies, headers.arena());

    const auto claimed = [&](Token token, std::string_view parameter) {
        const std::string_view value = first_of(headers.value(token));
        return value.empty() ? parameter_of(first_of(caller.earlier_forwarded), parameter) : value;
    };
    const std::string_view scheme = claimed(Token::x_forwarded_proto, "proto");
    if (equal_ignoring_case(scheme, "https") || equal_ignoring_case(scheme, "wss")) caller.scheme = "https";
    if (equal_ignoring_case(scheme, "http") || equal_ignoring_case(scheme, "ws")) caller.scheme = "http";

    const std::string_view authority = claimed(Token::x_forwarded_host, "host");
    const auto parts = http::parse_authority(authority);
    if (parts) caller.authority = authority;
    // A port in Host is this hop's if the proxy speaks another scheme to its own clients.
    if (parts || !scheme.empty()) caller.port = parts ? parts->port : "";
    const std::string_view port = first_of(headers.value(Token::x_forwarded_port));
    if (parse_digits<std::uint16_t>(port)) caller.port = port;

    const std::string_view prefix = first_of(headers.value(Token::x_forwarded_prefix));
    // In a Location, two slashes would name a host.
    if (prefix.starts_with('/') && !prefix.starts_with("//") && !prefix.starts_with("/\\"))
        caller.prefix = prefix.substr(0, prefix.find_last_not_of('/') + 1);
}

std::string_view forwarded_element(Arena& arena, std::string_view address, std::string_view authority,
                                   std::string_view scheme) {
    const bool is_v6 = address.find(':') != std::string_view::npos;
    const std::string_view quote = http::is_token(authority) || authority.empty() ? "" : "\"";
    return arena.join({is_v6 ? "for=\"[" : "for=", address, is_v6 ? "]\"" : "",
                       authority.empty() ? "" : ";host=", quote, authority, quote, ";proto=", scheme});
}

std::string_view scheme_of(const http::Peer& peer) {
    return peer.is_secure ? "https" : "http";
}

}  // namespace

Caller take_caller(http::RequestHead& head, const http::Peer& peer,
                   std::span<const net::Network> trusted_proxies) {
    Caller caller{
        .is_behind_trusted_proxy = !peer.is_unnamed && net::any_contains(trusted_proxies, peer.address),
        .address = peer.address,
        .address_text = peer.address_text.view(),
        .scheme = scheme_of(peer),
        .authority = head.authority,
        .port = http::parse_authority(head.authority).value_or(http::Authority{}).port};
    if (caller.is_behind_trusted_proxy) believe_proxy(caller, head.headers, trusted_proxies);
    if (caller.port.empty()) caller.port = caller.scheme == "https" ? "443" : "80";

    head.headers.remove_if([&](const http::Field& field) {
        if (http::is_about_forwarding(field.token)) return true;
        if (!http::looks_like_forwarding(field.name)) return false;
        return !caller.is_behind_trusted_proxy || field.name.find('_') != std::string_view::npos;
    });
    return caller;
}

void add_forwarding_fields(http::Headers& headers, const Caller& caller, const http::Peer& peer,
                           std::string_view received_authority, std::string_view prefix) {
    Arena& arena = headers.arena();
    const std::string_view own_peer = peer.address_text.view();
    headers.add(Token::x_forwarded_for, caller.earlier_addresses.empty()
                                            ? own_peer
                                            : arena.join({caller.earlier_addresses, ", ", own_peer}));
    headers.add(Token::x_forwarded_proto, caller.scheme);
    if (!caller.authority.empty()) headers.add(Token::x_forwarded_host, caller.authority);
    headers.add(Token::x_forwarded_port, caller.port);
    if (!prefix.empty()) headers.add(Token::x_forwarded_prefix, prefix);

    // Backends that read Forwarded go by its first element alone, so that must agree with the fields above.
    if (caller.earlier_forwarded.empty()) {
        return headers.add(Token::forwarded,
                           forwarded_element(arena, caller.address_text, caller.authority, caller.scheme));
    }
    const std::string_view own = forwarded_element(arena, own_peer, received_authority, scheme_of(peer));
    headers.add(Token::forwarded, arena.join({caller.earlier_forwarded, ", ", own}));
}

}  // namespace gatehouse::proxy
