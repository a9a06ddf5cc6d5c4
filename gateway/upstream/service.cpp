#include "upstream/service.hpp"

#include <algorithm>

namespace gatehouse::upstream {

bool Service::publish(const std::vector<Instance>& instances, const ServiceSettings& settings,
                      net::Broadcast& workers) {
    if (!list_) balancers_.resize(workers.size());
    if (list_ && list_->settings() == settings &&
        std::ranges::equal(list_->servers(), instances, {}, &Server::instance)) {
        return false;
    }
    list_ = std::make_shared<const ServerList>(instances, settings, list_.get());
    workers.send([self = shared_from_this(), list = list_](std::size_t worker) {
        self->balancers_[worker] = std::make_shared<Balancer>(list, worker);
    });
    return true;
}

}  // namespace gatehouse::upstream
