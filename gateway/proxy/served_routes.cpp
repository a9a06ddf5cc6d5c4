#include "proxy/served_routes.hpp"

namespace gatehouse::proxy {
namespace {

// Another hold on `object`, whose end lets go of it on the control thread.
template <typename T>
std::shared_ptr<const T> freed_by(net::Mailbox& control, std::shared_ptr<const T> object) {
    const T* const address = object.get();
    return {address, [owner = std::move(object), &control](const T* /*address*/) mutable {
                control.post([last_use = std::move(owner)] {});
            }};
}

}  // namespace

void ServedRoutes::use(std::shared_ptr<const route::Snapshot> snapshot, net::Mailbox& control) {
    control_ = &control;
    auto settings = std::make_shared<route::GlobalSettings>(*snapshot);
    guarded_paths_ = freed_by(control, snapshot->guarded_paths);
    settings->guarded_paths = {std::shared_ptr<void>{}, guarded_paths_.get()};
    settings_ = std::move(settings);
    holds_.clear();
    snapshot_ = freed_by(control, std::move(snapshot));
}

std::shared_ptr<const void> ServedRoutes::make_hold(const route::RouteMatch& match) const {
    using Parts = std::vector<std::shared_ptr<const void>>;
    Parts parts{settings_};
    if (match.claim != nullptr) parts.emplace_back(match.claim->shared_from_this());
    for (const route::Route* route = match.route; route != nullptr; route = route->next_after(*match.route))
        parts.emplace_back(route->shared_from_this());
    return freed_by(*control_, std::make_shared<const Parts>(std::move(parts)));
}

}  // namespace gatehouse::proxy
