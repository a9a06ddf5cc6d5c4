#pragma once

#include <memory>
#include <span>

#include "upstream/server_list.hpp"

namespace gatehouse::upstream {

// One worker's way of choosing from one server list: round robin by weight.
class Balancer {
public:
    // Workers start at different servers, so that even a few requests are spread.
    Balancer(std::shared_ptr<const ServerList> list, std::size_t worker)
        : list_{std::move(list)}, next_turn_{worker} {}

    const ServerList& list() const { return *list_; }

    // Prefers a server that is neither ejected nor in `tried`, then any that is not in `tried`, then any.
    // Null only if there are no servers.
    const Server* pick(TimePoint now, std::span<const Server* const> tried);

private:
    template <typename Predicate>
    const Server* next_that(Predicate is_suitable);

    std::shared_ptr<const ServerList> list_;
    std::size_t next_turn_;
};

}  // namespace gatehouse::upstream
