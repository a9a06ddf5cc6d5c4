#include "routing/request.hpp"

#include "http/message/syntax.hpp"

namespace gatehouse::routing {

[[gnu::flatten]] std::string_view host_for_matching(std::string_view authority, Arena& arena) {
    std::string_view host = http::split_authority(authority).host;
    if (host.ends_with('.')) host.remove_suffix(1);
    if (bytes::all_of(host, [](bytes::Sixteen c) { return ~bytes::within<'A', 'Z'>(c); })) return host;
    const std::span<char> lower = arena.array<char>(host.size());
    std::ranges::transform(host, lower.begin(), to_lower);
    return {lower.data(), lower.size()};
}

}  // namespace gatehouse::routing
