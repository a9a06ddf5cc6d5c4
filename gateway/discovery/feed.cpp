#include "discovery/feed.hpp"

#include <algorithm>

#include "telemetry/log.hpp"

namespace gatehouse::discovery {
namespace {

// A new name is waited for, so that no request fails on it, but one slow name must not hold up a whole list.
constexpr Duration wait_for_new_names = 1s;

}  // namespace

Feed::Feed(Context& context, const ServicePlan& plan, net::Broadcast& workers, net::Task& on_published)
    : context_{context},
      service_{plan.service},
      settings_{plan.settings},
      workers_{workers},
      on_published_{on_published},
      source_{plan.source(context, update_)} {
    update(Names::wait_for_new_ones);
    if (!service_->has_published()) service_->publish({}, settings_, workers_);
}

void Feed::update(Names names) {
    const Listing* const listed = source_->listing();
    if (listed == nullptr) return;
    watch_names_in(*listed);

    const bool all_known =
        std::ranges::all_of(names_, [](const auto& name) { return name.second->is_known(); });
    if (!all_known && names == Names::wait_for_new_ones) {
        if (!stop_waiting_.is_running()) stop_waiting_.start(wait_for_new_names);
        return;
    }
    stop_waiting_.stop();

    Listing resolved = *listed;
    for (upstream::Instance& instance : resolved)
        instance.addresses = names_.at(instance.endpoint.host)->addresses();
    const bool changed = service_->publish(resolved, settings_, workers_);
    if (resolved.empty() && (changed || !has_published_)) {
        log::warn("service {} has no servers", service_->name());
    } else if (changed && has_published_) {
        log::info("service {} now has {}", service_->name(), counted(resolved.size(), "server"));
    }
    if (!std::exchange(has_published_, true)) context_.loop.defer(on_published_);
}

void Feed::watch_names_in(const Listing& listing) {
    decltype(names_) wanted;
    for (const upstream::Instance& instance : listing) {
        const std::string& host = instance.endpoint.host;
        wanted.insert(names_.extract(host));
        if (!wanted.contains(host)) wanted.try_emplace(host, context_.host_name(host), update_);
    }
    names_ = std::move(wanted);
}

}  // namespace gatehouse::discovery
