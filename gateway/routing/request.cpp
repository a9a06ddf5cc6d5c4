#include "routing/request.hpp"

#include "http/message/syntax.hpp"

namespace gatehouse::routing {

std::string_view host_for_matching(std::string_view authority, Arena& arena) {
    std::string_view host = http::split_authority(authority).host;
    if (host.ends_with('.')) host.remove_suffix(1);
    const std::span<char> lower = arena.array<char>(host.size());
    std::ranges::transform(host, lower.begin(), to_lower);
    return {lower.data(), lower.size()};
}

}  // namespace gatehouse::routing
