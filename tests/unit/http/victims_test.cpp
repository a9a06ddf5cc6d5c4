#include "http/shares/victims.hpp"

#include "catch.hpp"
#include "http/client/origin.hpp"
#include "http/shares/accounts.hpp"

namespace gatehouse::http {
namespace {

constexpr TimePoint time_of_shortage{1h};

void add_holdings(Holdings& all, std::size_t count, const char* client, Duration waited,
                  OriginLoad* server = nullptr) {
    all.insert(all.end(), count,
               {.client = *net::IpAddress::parse(client),
                .wait = server == nullptr ? Holding::Wait::client_reads : Holding::Wait::server_head,
                .since = time_of_shortage - waited,
                .server = server});
}

// The last character of each victim's client.
std::string order_of_victims(const Holdings& all, std::size_t least_at_a_server = 1) {
    std::string order;
    for (Victims victims{all, [](const Holding&) { return 1; }, time_of_shortage, least_at_a_server};
         victims.weight() > 0;)
        order += net::IpText{victims.take().holding->client}.view().back();
    return order;
}

}  // namespace

TEST_CASE("the heaviest holder gives way until another is heavier") {
    Holdings all;
    add_holdings(all, 1, "10.0.0.1", 2500ms);
    add_holdings(all, 5, "10.0.0.2", 1s);
    CHECK(order_of_victims(all) == "222122");
}

TEST_CASE("a busy client with many requests that move weighs less than one that has stalled") {
    Holdings all;
    add_holdings(all, 500, "10.0.0.1", 0s);
    add_holdings(all, 1, "10.0.0.2", 1s);
    CHECK(order_of_victims(all).front() == '2');
}

TEST_CASE("the addresses of one IPv6 network are one holder") {
    Holdings all;
    for (const char* const client : {"fd00::1", "fd00::2", "fd00::3"}) add_holdings(all, 1, client, 1s);
    add_holdings(all, 1, "fd00:1::4", 2500ms);
    CHECK(order_of_victims(all).find('4') == 1);
}

TEST_CASE("a server holds the requests that wait for it, whoever sent them, if they are many") {
    OriginLoad server;
    Holdings all;
    for (const char* const client : {"10.0.0.1", "10.0.0.2", "10.0.0.3"})
        add_holdings(all, 1, client, 1s, &server);
    add_holdings(all, 1, "10.0.0.4", 2500ms);
    CHECK(order_of_victims(all).find('4') == 1);
    CHECK(order_of_victims(all, 4) == "4");
}

TEST_CASE("the accounts give what the manual says") {
    const auto [files, connections, tunnels] =
        GENERATE(table<std::size_t, int, int>({{1024, 478, 449}, {65'536, 32'510, 32'257}}));
    Accounts accounts{1};
    accounts.set_limits({}, files);
    CHECK(accounts.max_connections() == connections);
    CHECK(accounts.connections_for_streams() == tunnels);
}

TEST_CASE("the accounts leave descriptors to the control thread, and connections to requests") {
    Accounts accounts{2};
    accounts.set_limits({}, 4096);
    CHECK(accounts.max_descriptors() == 4096 - 256 - 8);
    CHECK(accounts.max_connections() == accounts.max_descriptors() / 2);
    std::int64_t tunnels = 0;
    while (accounts.add_tunnel()) ++tunnels;
    CHECK(accounts.max_connections() - tunnels == accounts.max_connections() / 16);
    CHECK(accounts.max_descriptors() - 2 * tunnels > accounts.descriptor_reserve());
}

}  // namespace gatehouse::http
