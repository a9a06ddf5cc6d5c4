#pragma once

#include <list>

#include "discovery/feed.hpp"

namespace gatehouse::discovery {

// By the service's name, in lower case.
using AutomaticLanes = std::map<std::string, std::shared_ptr<upstream::Lane>>;

// The services that get a route only because a registry lists them.
class AutomaticServices : Pinned {
public:
    // `plan` has automatic routes, and outlives this. `on_change` is deferred when lanes() has changed.
    AutomaticServices(Context& context, const Plan& plan, const AutomaticPlan& wanted,
                      Living<upstream::Lane>& lanes, net::Task& on_change);

    const AutomaticLanes& lanes() const { return lanes_; }
    bool is_ready() const;
    void add_views(std::vector<ServiceView>& views) const {
        for (const auto& [key, feed] : feeds_) views.push_back(feed.view());
    }

private:
    struct Followed {
        std::string name;
        std::shared_ptr<Registry> registry;
        Subject::Subscription<Registry::Topic> names;

        Followed(std::string registry_name, std::shared_ptr<Registry> running, net::Task& on_change);
    };

    void update();
    std::map<std::string, std::string> registry_by_service() const;
    bool gets_a_route(const std::string& service, const Registry& registry) const;

    Context& context_;
    const Plan& plan_;
    const AutomaticPlan& wanted_;
    Living<upstream::Lane>& living_lanes_;
    net::Task& on_change_;
    AutomaticLanes declared_;

    net::Task update_{[this] { update(); }};
    std::list<Followed> registries_;                             // The default one first.
    std::map<std::pair<std::string, std::string>, Feed> feeds_;  // By service and registry.
    AutomaticLanes lanes_;
    bool has_too_many_ = false;
};

}  // namespace gatehouse::discovery
