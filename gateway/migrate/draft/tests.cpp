#include <fmt/core.h>

#include "migrate/draft/finish.hpp"
#include "route/audit/example_request.hpp"
#include "routing/examples.hpp"
#include "setup/assembly.hpp"
#include "setup/dry_run/dry_run.hpp"

namespace gatehouse::migrate {
namespace {

// The usual example first, and then some that an earlier or an automatic route is less likely to take.
std::vector<std::string> paths_to_try(const routing::Matcher& matcher) {
    std::vector<std::string> paths;
    for (const std::string_view shape : {"/**", "/**/any/other", "/any/other/**", "/", "/no+service/**"}) {
        const routing::Pattern of_that_shape = *routing::Pattern::parse(shape);
        for (const routing::Pattern& pattern : matcher.patterns) {
            const auto path = routing::example_path(pattern, of_that_shape);
            TextBuffer encoded;
            http::append_encoded(encoded, path.value_or(""), routing::segment_characters + "/");
            if (path) paths.emplace_back(encoded.view());
        }
    }
    return paths;
}

// Nothing unless the request, with what the route's conditions ask for, goes to the route.
std::optional<Toml> test_of(const DraftRoute& route, const routing::Request& request,
                            const setup::DryRunContext& context) {
    const DraftRoute::Example& example = route.example;
    const std::string host = request.host.empty() ? example.host : std::string{request.host};
    const std::string url =
        fmt::format("{}{}{}{}", host.empty() ? "" : "http://", host, request.path.sent, example.query);
    auto test_request = setup::TestRequest::parse(request.head->method, url);
    if (!test_request) return std::nullopt;

    Toml test;
    test.set("request", Toml::text(fmt::format("{} {}", request.head->method, url)));
    for (const auto& [name, value] : example.headers) {
        if (test_request->add_field(name, value)) return std::nullopt;
        test.table("headers").set(name, Toml::text(value));
    }
    if (const auto client = net::IpAddress::parse(example.client)) {
        test_request->client = *client;
        test.set("client", Toml::text(example.client));
    }
    const setup::DryRun dry_run{context, *test_request};
    if (dry_run.route_match().route == nullptr || dry_run.route_match().route->name() != route.name)
        return std::nullopt;

    test.set("route", Toml::text(route.name));
    if (const http::RequestHead* const forwarded = dry_run.forwarded()) {
        if (const Toml* const service = route.keys.find("service"))
            test.set("service", Toml::pattern(service->content));
        // The path of a URL may be among what the environment supplies.
        if (const Toml* const base = route.keys.find("url"); base == nullptr || base->variables.empty())
            test.set("forwards", Toml::text(forwarded->path));
    }
    return test;
}

}  // namespace

void write_tests(Draft& draft, const setup::Configuration& loaded) {
    const setup::DryRunContext context{loaded, *setup::assemble(loaded, {}).snapshot,
                                       loaded.route_config.plan};
    std::map<std::string, const route::Route*> by_name;
    for (const auto& route : loaded.route_config.routes->all) by_name[route->name()] = route.get();

    for (DraftRoute& route : draft.routes) {
        if (route.role != DraftRoute::Role::written) continue;
        const route::Route& as_loaded = *by_name.at(route.name);
        const auto becomes_a_test = [&](const route::ExampleRequest& request) {
            const auto test = test_of(route, request.get(), context);
            if (test) draft.root.items("tests").add(*test);
            return test.has_value();
        };
        const auto leads_to_a_test = [&](const std::string& path) {
            return route::any_request_to(as_loaded, path, becomes_a_test);
        };
        if (std::ranges::none_of(paths_to_try(as_loaded.matcher), leads_to_a_test))
            route.keys.comment += "\nIt has no test, since none of the example requests reaches it.";
    }
}

}  // namespace gatehouse::migrate
