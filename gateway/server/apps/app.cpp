#include "server/apps/app.hpp"

#include <fmt/core.h>

#include "server/rehearsal/route_tests.hpp"

namespace gatehouse::server {
namespace {

void reject_routes_outside(const LoadedApp& app, config::Section& root) {
    const std::vector<config::Setting> entries = root.section("routes").entries();
    for (std::size_t index = 0; index < entries.size(); ++index) {
        const routing::Matcher& matcher = app.site.routes->all[index]->matcher;
        if (matcher.patterns.empty() || app.territory.may_reach(matcher)) continue;
        entries[index].section().error(fmt::format(
            R"(is outside the hosts and prefix that [app] claims; a path includes the prefix, as in "{}/orders/**")",
            app.territory.prefix));
    }
}

void run_tests(const RouteTests& tests, const LoadedApp& app, const std::string& name,
               const Configuration& main) {
    auto routes = std::make_shared<proxy::Routes>(proxy::Routes{.all = {app.route_in(main)}});
    routes->build_table();
    tests.run({main, routes, app.site.plan}, name + '/');
}

}  // namespace

std::shared_ptr<const proxy::Route> LoadedApp::route_in(const Configuration& main) const {
    // Without a name it wins a tie.
    routing::Matcher matcher{.patterns = {territory.pattern}, .hosts = territory.hosts};
    return std::make_shared<proxy::Route>(
        proxy::Route{std::move(matcher), claim, main.site.routes->default_filters});
}

Result<std::string> parse_app_name(std::string_view name) {
    constexpr CharSet allowed = alphanumerics + "-._";
    if (name.empty() || name.size() > 64 || !allowed.has_all(name) || !alphanumerics.has(name[0]))
        return Error{R"(an app's name is a letter or digit, and then up to 63 of those, "-", "." or "_")"};
    return std::string{name};
}

std::shared_ptr<const LoadedApp> load_app(const AppSource& source, const Configuration& main,
                                          LivingState& living, plugin::Files& files,
                                          config::Diagnostics& diagnostics) {
    auto app = std::make_shared<LoadedApp>();
    config::Observer* const observer =
        main.scrutiny.observer_for ? main.scrutiny.observer_for(source.name) : nullptr;
    app->document =
        source.is_deployed
            ? std::make_unique<config::Document>(
                  config::SourceFile{.path = source.path, .text = source.text, .observer = observer},
                  diagnostics)
            : std::make_unique<config::Document>(source.path, diagnostics, observer);
    if (!app->document->is_readable()) return nullptr;
    config::Section root = app->document->root();
    if (source.damage) {
        root.error("cannot be read: " + source.damage->message);
        return nullptr;
    }
    if (const auto name = parse_app_name(source.name); !name)
        root.error("cannot be an app: " + name.error().message);

    config::Section section = root.section("app");
    app->position = section.value().position;
    app->territory = Territory::parse(section);
    section.read_with("max_concurrent", app->claim.max_concurrent, [](const config::Setting& limit) {
        return limit.is_false() ? INT64_MAX : limit.integer({1, 1'000'000'000});
    });
    section.reject_unknown_keys();

    files.stand_ins = source.kept_files;
    app->site = parse_site(root, main.premises, living, files,
                           {source.name + '/', &main.site.plan, source.instances});
    reject_routes_outside(*app, root);
    const RouteTests tests{root, main.listeners};
    // An empty or half-written file must not claim everything.
    if (!root.reject_unknown_keys() && app->site.routes->all.empty())
        root.error("has no [routes.NAME], so it is no app");
    if (diagnostics.has_errors()) return nullptr;

    app->claim.routes = app->site.routes;
    app->claim.load = living.app_loads.find_or_make(source.name);
    if (main.scrutiny.runs_tests) run_tests(tests, *app, source.name, main);
    return diagnostics.has_errors() ? nullptr : app;
}

}  // namespace gatehouse::server
