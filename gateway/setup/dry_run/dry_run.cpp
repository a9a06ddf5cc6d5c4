#include "setup/dry_run/dry_run.hpp"

#include <fmt/format.h>

#include "http/http1/block_reader.hpp"
#include "http/http1/head_parser.hpp"
#include "route/automatic_routes.hpp"

namespace gatehouse::setup {
namespace {

constexpr std::size_t most_recent_automatic_routes = 2000;

std::string describe(const route::Forward& forward, const std::string& first_service) {
    if (!forward.is_split())
        return first_service.find("://") == std::string::npos ? "service " + first_service
                                                              : "url " + first_service;
    std::vector<std::string> arms;
    for (const route::Arm& arm : forward.arms) {
        const std::string& service = arm.server_set->service();
        arms.push_back(
            fmt::format("{}{} {}", service, arm.name == service ? "" : " as " + arm.name, arm.weight));
    }
    return fmt::format("split {}", fmt::join(arms, ", "));
}

}  // namespace

Stage::Stage(const Configuration& main, route::Snapshot assembled, const discovery::Plan& plan)
    : listeners{main.listeners}, snapshot{std::move(assembled)}, automatic_{plan.automatic} {}

std::shared_ptr<const route::Routes> Stage::automatic_rival(const routing::Request& request,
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

std::shared_ptr<const route::Routes> Stage::automatic_route_for(const routing::Path& path) const {
    const std::optional<route::AutomaticRoutes>& automatic = snapshot.routes->automatic;
    Arena arena;
    const std::size_t place =
        routing::Path::parse(automatic->prefix, arena).value_or(routing::Path{}).segments.size();
    if (path.segments.size() <= place) return nullptr;

    if (recent_automatic_routes_.size() >= most_recent_automatic_routes) recent_automatic_routes_.clear();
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

DryRun::DryRun(const Stage& stage, const TestRequest& test_request)
    : listener_{test_request.listener_among(stage.listeners)},
      peer_{.address = test_request.client,
            .listener_config = {listener_ == nullptr ? 0 : listener_->id},
            .is_secure =
                listener_ == nullptr ? test_request.is_secure.value_or(false) : listener_->is_secure()},
      request_{stage.snapshot, peer_, {}} {
    accept(test_request);
    route::Dispatch decision = dispatch(request_);
    if (auto* const response = std::get_if<route::LocalReply>(&decision)) answer_ = std::move(*response);
    if (const auto* const choice = std::get_if<route::RouteMatch>(&decision)) choice_ = *choice;
    if (const auto* const failure = std::get_if<Failure>(&decision)) failure_ = *failure;

    if (stage.snapshot.routes->automatic) consider_automatic_route(stage);
    if (choice_.route != nullptr) serve(*choice_.route);
}

void DryRun::consider_automatic_route(const Stage& stage) {
    const bool lacks_route = failure_ == Failure::no_route || failure_ == Failure::method_not_allowed;
    if (choice_.route == nullptr && !lacks_route) return;
    const route::Routes& routes = *stage.snapshot.routes;
    const routing::Request& request = request_.for_routing;
    // An app's claim holds even where the app has no route.
    const auto match = routes.table.find(request);
    const route::Route* const chosen = choice_.claim == nullptr ? choice_.route : choice_.claim;
    automatic_ =
        stage.automatic_rival(request, lacks_route && match ? routes.all[match->route].get() : chosen);
    if (!automatic_) return;
    choice_ = *automatic_->find(request);
    failure_ = objection_to(choice_, request_);
    if (!failure_) return;
    choice_ = {};
    automatic_ = nullptr;
}

void DryRun::accept(const TestRequest& test_request) {
    http::RequestHead head;
    const http::HeadLimits& limits = request_.snapshot.limits.head;
    Arena& arena = head.headers.arena();
    std::string_view sent =
        arena.join({test_request.method, " ", test_request.target, " HTTP/1.1\r\nhost: ", test_request.host,
                    "\r\n", test_request.fields, "\r\n"});
    std::string_view block;
    head.parse_error = parse_error_for(http::http1::BlockReader{}.read(sent, limits.max_size, arena, block));
    if (!head.parse_error) {
        const auto envelope = http::http1::parse_request_head(block, limits.max_fields, head);
        if (!envelope) head.parse_error = envelope.error();
    }
    request_.accept(head);
}

void DryRun::serve(const route::Route& route) {
    const route::Scope scope{request_.for_routing, *choice_.pattern};
    if (request_.declared_size > route.max_body) {
        failure_ = Failure::body_too_large;
    } else if (const auto* const respond = std::get_if<route::Respond>(&route.target)) {
        answer_ = respond->response();
    } else if (const auto* const redirect = std::get_if<route::Redirect>(&route.target)) {
        answer_ = redirect->response(scope);
        if (!answer_) failure_ = Failure::bad_request;
    } else if (std::holds_alternative<route::Forward>(route.target)) {
        std::vector<const http::Key*> withheld;
        for (const auto& filter : filters()) {
            if (!filter->authentication().withholds_credentials || !filter->applies_to(request_.for_routing))
                continue;
            for (const http::Key& key : filter->authentication().credentials) withheld.push_back(&key);
        }
        auto made = proxy::BackendRequest::make(request_, {choice_, choice_}, withheld);
        if (made) {
            forwarded_ =
                &backend_request_.emplace(std::move(*made)).head_for("(the server's)", request_.arrival);
        } else {
            failure_ = made.error();
        }
    }
}

filters::Filters DryRun::filters() const {
    filters::Filters chain = choice_.claim == nullptr ? filters::Filters{} : choice_.claim->filters;
    if (choice_.route != nullptr) std::ranges::copy(choice_.route->filters, std::back_inserter(chain));
    for (auto next = chain.begin(); next != chain.end();)
        next = std::find(chain.begin(), next, *next) == next ? next + 1 : chain.erase(next);
    std::ranges::stable_sort(chain, {}, &filters::Filter::rank);
    return chain;
}

std::vector<std::string> DryRun::filter_names() const {
    std::vector<std::string> names;
    for (const auto& filter : filters()) {
        if (filter->applies_to(request_.for_routing)) names.push_back(filter->name);
    }
    return names;
}

std::vector<std::string> DryRun::services() const {
    const auto* const forward =
        choice_.route == nullptr ? nullptr : std::get_if<route::Forward>(&choice_.route->target);
    if (forward == nullptr) return {};
    if (is_automatic()) return {std::string{choice_.pattern->parts().rbegin()[1].text}};
    std::vector<std::string> names;
    names.reserve(forward->arms.size());
    for (const route::Arm& arm : forward->arms) names.push_back(arm.server_set->service());
    return names;
}

std::string DryRun::printable_path() const {
    const auto& forward = std::get<route::Forward>(choice_.route->target);
    if (!forward.has_secret_base) return std::string{forwarded_->path};
    return std::string{"/***"}.append(forwarded_->path.substr(forward.base_path.size()));
}

std::string DryRun::target() const {
    if (failure_) return fmt::format("{} {}", traits_of(*failure_).status, traits_of(*failure_).cause);
    if (answer_)
        return fmt::format("{} {}", answer_->head.status / 100 == 3 ? "redirect" : "respond",
                           answer_->head.status);
    if (forwarded_ != nullptr)
        return describe(std::get<route::Forward>(choice_.route->target), services().front());
    const std::string& handler = std::get<route::Handler>(choice_.route->target).filter->name;
    return handler == "files" ? handler : "handler " + handler;
}

}  // namespace gatehouse::setup
