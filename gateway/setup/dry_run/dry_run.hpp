#pragma once

// What a gateway would do with a request, worked out by the code that serves requests. Filters do not run,
// and nobody is contacted.

#include "route/dispatch.hpp"
#include "setup/configuration.hpp"
#include "setup/dry_run/test_request.hpp"

namespace gatehouse::setup {

// Routes as they would serve. Every service that [auto_routes] admits is taken to be in the registry.
class DryRunContext : Pinned {
public:
    // `main` outlives it.
    DryRunContext(const Configuration& main, route::Snapshot assembled, const discovery::Plan& plan);

    // The automatic route that takes the request from `written`, which is the best of the main file's routes
    // and claims, or null. It is in a table of its own. Null if there is none.
    std::shared_ptr<const route::Routes> automatic_rival(const routing::Request& request,
                                                         const route::Route* written) const;

    const std::vector<ListenerSettings>& listeners;
    route::Snapshot snapshot;

private:
    std::shared_ptr<const route::Routes> automatic_route_for(const routing::Path& path) const;

    std::optional<discovery::AutomaticPlan> automatic_;
    mutable std::map<std::string, std::shared_ptr<const route::Routes>> recent_automatic_routes_;
};

class DryRun : Pinned {
public:
    // `context` outlives it.
    DryRun(const DryRunContext& context, const TestRequest& test_request);

    const route::Request& request() const { return request_; }
    const route::Routes& routes() const { return routes_; }
    const ListenerSettings* listener() const { return listener_; }
    // Its route is null if none was chosen.
    const route::RouteMatch& route_match() const { return route_match_; }
    bool is_automatic() const { return automatic_ != nullptr; }
    // Of those that apply, in the order in which they run.
    std::vector<std::string> filter_names() const;
    std::vector<std::string> services() const;
    // "service orders", "redirect 302", "404 no_route"
    std::string target() const;

    // At most one of these is there. A plugin's or a file's answer is not known.
    std::optional<Failure> failure() const;
    const route::LocalReply* answer() const { return std::get_if<route::LocalReply>(&action_); }
    const http::RequestHead* forwarded() const { return forwarded_; }
    // That of forwarded(), with stars for what may be a secret.
    std::string printable_path() const;

private:
    void accept(const TestRequest& test_request);
    void consider_automatic_route(const DryRunContext& context);
    void serve();

    const route::Routes& routes_;
    const ListenerSettings* listener_;
    http::Peer peer_;
    route::Request request_;
    std::shared_ptr<const route::Routes> automatic_;
    route::RouteMatch route_match_;
    route::Action action_;
    const http::RequestHead* forwarded_ = nullptr;
};

}  // namespace gatehouse::setup
