#include "discovery/discovery.hpp"

#include <algorithm>

namespace gatehouse::discovery {
namespace {

// Long enough for a second registry node to answer after a first that swallows connections.
constexpr Duration wait_for_first_lists = 3s;

}  // namespace

Discovery::Discovery(net::Loop& loop, net::Broadcast& workers) : context_{loop}, workers_{workers} {}

Discovery::~Discovery() = default;

void Discovery::apply(const Plan& plan, std::function<void()> on_ready) {
    auto running = std::exchange(context_.registries, {});
    for (const auto& [name, start] : plan.registries)
        context_.registries[name] = start(context_, running[name]);

    // The new feeds start before the old ones stop, so what both use is kept.
    std::list<Feed> feeds;
    for (const auto& [name, service] : plan.services)
        feeds.emplace_back(context_, service, workers_, report_if_ready_);
    feeds_.swap(feeds);

    on_ready_ = std::move(on_ready);
    context_.loop.defer(report_if_ready_);
    stop_waiting_.start(wait_for_first_lists);
}

void Discovery::report_if_ready() {
    if (on_ready_ && std::ranges::all_of(feeds_, &Feed::has_published)) report();
}

void Discovery::report() {
    stop_waiting_.stop();
    std::exchange(on_ready_, nullptr)();
}

}  // namespace gatehouse::discovery
