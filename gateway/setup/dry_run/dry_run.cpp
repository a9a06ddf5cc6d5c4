#include "setup/dry_run/dry_run.hpp"

#include <fmt/format.h>

#include "filters/filter_state.hpp"
#include "http/http1/block_reader.hpp"
#include "http/http1/head_parser.hpp"
#include "route/automatic_routes.hpp"

namespace gatehouse::setup {
namespace {

constexpr std::size_t max_recent_automatic_routes = 2000;

}  // namespace

DryRunContext::DryRunContext(const Configuration& main, route::Snapshot assembled,
                             const discovery::Plan& plan)
    : listeners{main.listeners}, snapshot{std::move(assembled)}, automatic_{plan.automatic} {}

std::shared_ptr<const route::Routes> DryRunContext::automatic_rival(const routing::Request& request,
                                                                    const route::Route* written) const {
    const std::optional<route::AutomaticRoutes>& automatic = snapshot.routes->automatic;
    if (!automatic || (written != nullptr && written->matcher.priority > automatic->model.matcher.priority))
        return nullptr;
    auto rival = automatic_route_for(request.path);
    if (!rival || !rival->table.find(request)) return nullptr;
    if (written == nullptr) return rival;
    const routing::Table both{{&rival->all.front()->matcher, &written->matcher}};
    return both.candidates(request).front().route == 0 ? rival : nullptr;
}

std::shared_ptr<const route::Routes> DryRunContext::automatic_route_for(const routing::Path& path) const {
    const std::optional<route::AutomaticRoutes>& automatic = snapshot.routes->automatic;
    Arena arena;
    const std::size_t place =
        routing::Path::parse(automatic->prefix, arena).value_or(routing::Path{}).segments.size();
    if (path.segments.size() <= place) return nullptr;

    if (recent_automatic_routes_.size() >= max_recent_automatic_routes) recent_automatic_routes_.clear();
    const auto [entry, is_new] = recent_automatic_routes_.try_emplace(lower_case(path.segments[place].text));
    const auto route =
        is_new && automatic_->admits(entry->first) ? automatic_route(*automatic, entry->first) : nullptr;
    if (route) {
        auto routes = std::make_shared<route::Routes>(route::Routes{.all = {route}});
        routes->build_table();
        entry->second = std::move(routes);
    }
    return entry->second;
}

DryRun::DryRun(const DryRunContext& context, const TestRequest& test_request)
    : routes_{*context.snapshot.routes},
      listener_{test_request.listener_among(context.listeners)},
      peer_{.address = test_request.client,
            .listener_config = {listener_ == nullptr ? 0 : listener_->id},
            .is_secure =
                listener_ == nullptr ? test_request.is_secure.value_or(false) : listener_->is_secure()},
      request_{context.snapshot, peer_, {}} {
    accept(test_request);
    route::Dispatch decision = dispatch(request_, routes_);
    if (auto* const response = std::get_if<route::LocalReply>(&decision)) action_ = std::move(*response);
    if (const auto* const route_match = std::get_if<route::RouteMatch>(&decision))
        route_match_ = *route_match;
    if (const auto* const failure = std::get_if<Failure>(&decision)) action_ = *failure;

    if (routes_.automatic) consider_automatic_route(context);
    if (route_match_.route != nullptr) serve();
}

void DryRun::consider_automatic_route(const DryRunContext& context) {
    const bool lacks_route = failure() == Failure::no_route || failure() == Failure::method_not_allowed;
    if (route_match_.route == nullptr && !lacks_route) return;
    const routing::Request& request = request_.for_routing;
    // An app's claim holds even where the app has no route.
    const auto match = routes_.table.find(request);
    const route::Route* const chosen =
        route_match_.claim == nullptr ? route_match_.route : route_match_.claim;
    automatic_ =
        context.automatic_rival(request, lacks_route && match ? routes_.all[match->route].get() : chosen);
    if (!automatic_) return;
    route_match_ = *automatic_->find(request);
    const auto objection = objection_to(route_match_, request_, routes_);
    if (!objection) return;
    action_ = *objection;
    route_match_ = {};
    automatic_ = nullptr;
}

void DryRun::accept(const TestRequest& test_request) {
    http::RequestHead head;
    const http::HeadLimits& limits = request_.settings.limits.head;
    Arena& arena = head.headers.arena();
    std::string_view sent =
        arena.join({test_request.method, " ", test_request.target, " HTTP/1.1\r\nhost: ", test_request.host,
                    "\r\n", test_request.fields, "\r\n"});
    bytes::Padded block;
    head.parse_error = parse_error_for(http::http1::BlockReader{}.read(sent, limits.max_size, arena, block));
    if (!head.parse_error) {
        const auto envelope = http::http1::parse_request_head(block, limits.max_fields, head);
        if (!envelope) head.parse_error = envelope.error();
    }
    request_.accept(head, routes_);
}

void DryRun::serve() {
    filters::Keys withheld;
    for (const filters::Filter* const filter : route_match_.ordered_filters()) {
        if (filter->applies_to(request_.for_routing)) add_withheld_credentials(withheld, *filter);
    }
    action_ = route::serve({request_, route_match_, route_match_, {withheld.data(), withheld.size()}}, 0);
    if (auto* const to_backend = std::get_if<route::BackendRequest>(&action_))
        forwarded_ = &to_backend->head_for("(the server's)", request_.arrival);
}

std::optional<Failure> DryRun::failure() const {
    const auto* const failure = std::get_if<Failure>(&action_);
    return failure == nullptr ? std::nullopt : std::optional{*failure};
}

std::vector<std::string> DryRun::filter_names() const {
    std::vector<std::string> names;
    for (const filters::Filter* const filter : route_match_.ordered_filters()) {
        if (filter->applies_to(request_.for_routing)) names.push_back(filter->name);
    }
    return names;
}

std::vector<std::string> DryRun::services() const {
    const auto* const forward =
        route_match_.route == nullptr ? nullptr : route_match_.route->target->forward();
    if (forward == nullptr) return {};
    if (is_automatic()) return {std::string{route_match_.pattern->parts().rbegin()[1].text}};
    std::vector<std::string> names;
    names.reserve(forward->arms.size());
    for (const route::Arm& arm : forward->arms) names.push_back(arm.server_set->service());
    return names;
}

std::string DryRun::printable_path() const {
    const auto& forward = *route_match_.route->target->forward();
    if (!forward.has_secret_base) return std::string{forwarded_->path};
    return std::string{"/***"}.append(forwarded_->path.substr(forward.base_path.size()));
}

std::string DryRun::target() const {
    if (const auto why = failure())
        return fmt::format("{} {}", traits_of(*why).status, traits_of(*why).cause);
    if (const route::LocalReply* const reply = answer())
        return fmt::format("{} {}", reply->head.status / 100 == 3 ? "redirect" : "respond",
                           reply->head.status);
    return is_automatic() ? "service " + services().front() : route_match_.route->target->describe();
}

}  // namespace gatehouse::setup
