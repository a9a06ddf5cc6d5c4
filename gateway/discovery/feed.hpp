#pragma once

#include <map>

#include "discovery/catalog.hpp"

namespace gatehouse::discovery {

// Keeps one service's servers up to date: it takes the source's listing, resolves the names in it, and
// publishes the result whenever either changes.
class Feed : Pinned {
public:
    // `on_published` is deferred after the first list is out.
    Feed(Context& context, const ServicePlan& plan, net::Broadcast& workers, net::Task& on_published);

    bool has_published() const { return has_published_; }

private:
    enum class Names : bool { wait_for_new_ones, as_they_are };

    void update(Names names);
    void watch_names_in(const Listing& listing);

    Context& context_;
    std::shared_ptr<upstream::Service> service_;
    upstream::ServiceSettings settings_;
    net::Broadcast& workers_;
    net::Task& on_published_;

    net::Task update_{[this] { update(Names::wait_for_new_ones); }};
    net::Timer stop_waiting_{context_.loop.timers(), [this] { update(Names::as_they_are); }};
    std::unique_ptr<Source> source_;
    std::map<std::string, Subject::Subscription<HostName>> names_;
    bool has_published_ = false;
};

}  // namespace gatehouse::discovery
