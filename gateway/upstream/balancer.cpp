#include "upstream/balancer.hpp"

#include <algorithm>

namespace gatehouse::upstream {

// Passed-over turns are used up, or the server after an ejected one would get all of its share.
template <typename Predicate>
const Server* Balancer::next_that(Predicate is_suitable) {
    const std::vector<std::uint32_t>& rotation = list_->rotation();
    for (std::size_t turns = 0; turns < rotation.size(); ++turns) {
        const Server& server = list_->servers()[rotation[next_turn_++ % rotation.size()]];
        if (is_suitable(server)) return &server;
    }
    return nullptr;
}

const Server* Balancer::pick(TimePoint now, std::span<const Server* const> tried) {
    const auto is_new = [&](const Server& server) {
        return std::ranges::find(tried, &server) == tried.end();
    };
    const auto is_in = [&](const Server& server) { return !server.ejection->is_out(now); };

    const Server* server = next_that([&](const Server& each) { return is_in(each) && is_new(each); });
    if (server == nullptr) server = next_that(is_new);
    if (server == nullptr) server = next_that([](const Server&) { return true; });
    return server;
}

}  // namespace gatehouse::upstream
