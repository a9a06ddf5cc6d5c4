#include "route/disposal.hpp"

namespace gatehouse::route {
namespace {

constexpr std::size_t routes_freed_in_a_turn = 500;

constinit thread_local Disposal* disposal_of_thread = nullptr;

}  // namespace

RouteList::~RouteList() {
    Disposal* const disposal = disposal_of_thread;
    if (disposal == nullptr || size() <= routes_freed_in_a_turn) return;
    std::ranges::move(*this, std::back_inserter(disposal->routes_));
    disposal->loop_.yield(disposal->free_some_);
}

Disposal::Disposal(net::Loop& loop) : loop_{loop} {
    disposal_of_thread = this;
}

Disposal::~Disposal() {
    disposal_of_thread = nullptr;
}

void Disposal::free_some() {
    for (std::size_t count = 0; count < routes_freed_in_a_turn && !routes_.empty(); ++count) {
        const auto route = std::move(routes_.back());  // Its end may bring more.
        routes_.pop_back();
    }
    routes_.empty() ? routes_.shrink_to_fit() : loop_.yield(free_some_);
}

}  // namespace gatehouse::route
