#pragma once

#include <memory>
#include <vector>

#include "net/loop/loop.hpp"

namespace gatehouse::route {

struct Route;

// One that is destroyed leaves its routes to its thread's Disposal, if they are many and there is one.
struct RouteList : std::vector<std::shared_ptr<const Route>> {
    using vector::vector;
    RouteList() = default;
    RouteList(const RouteList&) = default;
    RouteList(RouteList&&) = default;
    RouteList& operator=(const RouteList&) = default;
    RouteList& operator=(RouteList&&) = default;
    ~RouteList();
};

// Frees routes a few in each turn, since a large table would keep health checks waiting. While it lives, it
// is its thread's.
class Disposal : Pinned {
public:
    explicit Disposal(net::Loop& loop);
    ~Disposal();

private:
    friend RouteList;

    void free_some();

    net::Loop& loop_;
    std::vector<std::shared_ptr<const Route>> routes_;
    net::Task free_some_{[this] { free_some(); }};
};

}  // namespace gatehouse::route
