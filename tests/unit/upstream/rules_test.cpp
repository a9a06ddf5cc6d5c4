#include <fmt/core.h>

#include "catch.hpp"
#include "upstream/server_lists.hpp"
#include "upstream/server_set.hpp"

namespace gatehouse::upstream {
namespace {

const std::array every_rule{RuleType{prepare_round_robin}, RuleType{prepare_random},
                            RuleType{prepare_least_loaded}, RuleType{prepare_response_time, false, true},
                            RuleType{prepare_hash, true}};

// Within six standard deviations for the rules that draw at random.
Approx about(double share) {
    return Approx{share}.margin(0.03);
}

double share_of(char server, Balancer& balancer, TimePoint now = noon) {
    constexpr int count = 10'000;
    return static_cast<double>(std::ranges::count(picks(balancer, count, {}, now), server)) / count;
}

ServerState& state_of(const Balancer& balancer, std::size_t server) {
    return *balancer.list().servers().at(server)->state;
}

TEST_CASE("every rule respects weights") {
    for (const RuleType& rule : every_rule) {
        Balancer balancer{list_of({3, 1}, {.rule = rule}), 0};
        CHECK(share_of('a', balancer) == about(0.75));
    }
}

TEST_CASE("every rule passes over servers that are ejected, unhealthy or full") {
    for (const RuleType& rule : every_rule) {
        Balancer balancer{list_of({9, 9, 9, 1}, {.rule = rule, .max_active = 1, .eject = {.after = 1}}), 0};
        REQUIRE(ejects(balancer.list(), 0, Failure::connect_refused));
        state_of(balancer, 1).is_healthy = false;
        RequestInFlight request;
        request.begin(state_of(balancer, 2));
        CHECK(picks(balancer, 50) == std::string(50, 'd'));
    }
}

TEST_CASE("a server in slow start gets less than its share, and all of it in the end") {
    Balancer balancer{list_of({1, 1}, {.rule = {prepare_random}, .slow_start = 10s}), 0};
    state_of(balancer, 0).warming_since = noon;
    CHECK(share_of('a', balancer) == about(0.05));
    CHECK(share_of('a', balancer, noon + 5s) == about(0.25));
    CHECK(share_of('a', balancer, noon + 10s) == about(0.5));
}

TEST_CASE("least_loaded avoids the busy server") {
    Balancer balancer{list_of({1, 1, 1}, {.rule = {prepare_least_loaded}}), 0};
    RequestInFlight request;
    request.begin(state_of(balancer, 0));
    CHECK(share_of('a', balancer) == 0);
}

TEST_CASE("response_time starves a slow server, which recovers when it speeds up") {
    Balancer balancer{list_of({1, 1}, {.rule = {prepare_response_time, false, true}}), 0};
    state_of(balancer, 0).latency.record(200ms, noon);
    state_of(balancer, 1).latency.record(10ms, noon);
    CHECK(share_of('a', balancer) == about(0.05));
    for (int second = 1; second <= 60; ++second)
        state_of(balancer, 0).latency.record(10ms, noon + second * 1s);
    CHECK(share_of('a', balancer, noon + 1min) == about(0.5));
}

TEST_CASE("a server that leaves a hash moves only its own keys") {
    const ServiceSettings hashed{.rule = {prepare_hash, true}};
    Balancer before{list_of({1, 2, 1, 1}, hashed), 0};
    Balancer after{list_of({1, 2, 1}, hashed), 1};
    const std::string owners = picks(before, 2000);
    const std::string heirs = picks(after, 2000);
    CHECK(std::ranges::equal(owners, heirs,
                             [](char owner, char heir) { return owner == 'd' || owner == heir; }));
}

TEST_CASE("requests leave their zone once under half of its servers are in") {
    Servers servers;
    for (const char* const name : {"a", "b", "c", "d"})
        servers.push_back(
            make_server({.endpoint = {name, 80}, .zone = *name == 'd' ? "far" : "near"}, {}, nullptr));
    Balancer balancer{std::make_shared<const ServerList>(servers, ServiceSettings{.local_zone = "near"}), 0};
    servers[0]->state->is_healthy = false;
    CHECK(share_of('d', balancer) == 0);
    servers[1]->state->is_healthy = false;
    CHECK(share_of('d', balancer, noon + 1s) == about(0.5));
}

TEST_CASE("a subset changes by at most one server for each that joins") {
    Servers all;
    Servers before;
    for (int count = 1; count <= 50; ++count) {
        all.push_back(make_server({{fmt::format("s{}", count), 80}}, {}, nullptr));
        const Servers after = subset_of(all, 5, 7);
        REQUIRE(std::ssize(after) == std::min(count, 5));
        REQUIRE(std::ranges::count_if(
                    after, [&](const auto& each) { return std::ranges::count(before, each) == 0; }) <= 1);
        before = after;
    }
    CHECK(before != subset_of(all, 5, 8));
}

}  // namespace
}  // namespace gatehouse::upstream
