#include "catch.hpp"
#include "config/toml_text.hpp"
#include "route/answers.hpp"
#include "route/route.hpp"
#include "routing/sample_request.hpp"

namespace gatehouse::route {
namespace {

template <typename Kind, typename... Arguments>
Route route_to(const char* settings, const Arguments&... arguments) {
    config::TomlText file{settings};
    if constexpr (std::same_as<Kind, Forward>) {
        return Route{{}, std::make_shared<Kind>(file.root, arguments...)};
    } else {
        return Route{{}, std::make_shared<Kind>(std::move(file.root), arguments...)};
    }
}

const routing::Template::HasCapture no_captures = [](std::string_view /*name*/) { return false; };

TEST_CASE("a canned success stands in for a write only if its route lists the method") {
    constexpr Resending impossible{.is_forbidden = true, .has_whole_body = false};
    Route route = route_to<Respond>("status = 200");
    CHECK(route.can_stand_in("GET", impossible));
    CHECK(route.can_stand_in("HEAD", impossible));
    CHECK_FALSE(route.can_stand_in("POST", impossible));

    route.matcher.methods = {"POST"};
    CHECK(route.can_stand_in("POST", impossible));
    CHECK_FALSE(route.can_stand_in("GET", impossible));
    CHECK(route_to<Respond>("status = 503").can_stand_in("POST", impossible));
}

TEST_CASE("a fallback sends a request again only where a retry could, and a redirect needs no body") {
    const Route forward = route_to<Forward>("", nullptr, no_captures);
    CHECK(forward.can_stand_in("POST", {.is_forbidden = false, .has_whole_body = true}));
    CHECK_FALSE(forward.can_stand_in("POST", {.is_forbidden = true, .has_whole_body = true}));
    CHECK_FALSE(forward.can_stand_in("PUT", {.is_forbidden = false, .has_whole_body = false}));

    const Route redirect = route_to<Redirect>(R"(to = "/there")", no_captures);
    CHECK(redirect.can_stand_in("PUT", {.is_forbidden = false, .has_whole_body = false}));
    CHECK_FALSE(redirect.can_stand_in("POST", {.is_forbidden = true, .has_whole_body = true}));
}

struct NamedFilter final : filters::Filter {
    using Filter::Filter;
    std::unique_ptr<filters::StreamFilter> create_stream(filters::FilterContext& /*context*/) const override {
        return nullptr;
    }
};

TEST_CASE(
    "cors and compression move to the front, guards keep their place, and a claim's filters come once") {
    using enum filters::Filter::Role;
    config::TomlText file{""};
    const auto make = [&](const char* name, filters::Filter::Role role) {
        return std::make_shared<NamedFilter>(name, file.root, role);
    };
    const Route claim{{}, nullptr, {make("a", other)}};
    const Route route{
        {},
        nullptr,
        {make("g", guard), make("z", encoding), claim.filters[0], make("b", other), make("o", cors)}};
    std::string order;
    for (const auto* const filter : RouteMatch{&route, nullptr, &claim}.ordered_filters())
        order += filter->name;
    CHECK(order == "ozagb");
}

TEST_CASE("a path is excepted only if every reading of it is") {
    config::TomlText file{R"(except_paths = "/*/health")"};
    const NamedFilter filter{"a", file.root};
    CHECK_FALSE(filter.applies_to(routing::SampleRequest{"GET", "shop", "/shop/health"}.request));
    CHECK(filter.applies_to(routing::SampleRequest{"GET", "shop", "/admin%2Fusers/health"}.request));
}

}  // namespace
}  // namespace gatehouse::route
