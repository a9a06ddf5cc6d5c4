#include <sys/socket.h>

#include <deque>
#include <memory>

#include "catch.hpp"
#include "dice.hpp"
#include "net/loop/timer.hpp"
#include "net/tcp/address.hpp"

namespace gatehouse::net {
namespace {

using namespace std::string_view_literals;

constexpr TimePoint start{1000h + 1ms};
constexpr Duration tick = TimerWheel::tick;

IpAddress ip(std::string_view text) {
    return IpAddress::parse(text).value();
}

bool holds(std::string_view network, std::string_view address) {
    return Network::parse(network)->contains(ip(address));
}

void let_pass(TimerWheel& wheel, Duration by) {
    wheel.set_now(wheel.now() + by);
    wheel.fire_due_timers();
}

TEST_CASE("an IPv4 address is the same in its mapped form") {
    CHECK(ip("::ffff:192.0.2.1") == ip("192.0.2.1"));
    CHECK(IpText{ip("::ffff:192.0.2.1")}.view() == "192.0.2.1");
    CHECK(IpText{ip("2001:DB8:0::1")}.view() == "2001:db8::1");
    CHECK_FALSE(ip("::1").is_v4());
}

TEST_CASE("loose spellings of an address are refused") {
    for (const std::string_view text : {""sv, "127.1"sv, "0x7f.0.0.1"sv, "010.0.0.1"sv, "1.2.3.256"sv,
                                        " 1.2.3.4"sv, "1.2.3.4\0x"sv, "[::1]"sv, "::1::"sv}) {
        CAPTURE(text);
        CHECK_FALSE(IpAddress::parse(text));
    }
    CHECK_FALSE(IpAddress::parse(std::string(100, '1')));
}

TEST_CASE("a socket address survives the kernel's form") {
    for (const SocketAddress& address : {SocketAddress{ip("192.0.2.1"), 80}, {ip("2001:db8::1"), 65534}}) {
        sockaddr_storage native{};
        address.store(native);
        CHECK(SocketAddress::from(reinterpret_cast<const sockaddr&>(native)) == address);
    }
    CHECK(SocketAddress{ip("::1"), 80}.text() == "[::1]:80");
}

TEST_CASE("a host and port are read in lower case, with a default port if there is one") {
    CHECK(HostPort::parse("Orders.Example:8080")->text() == "orders.example:8080");
    CHECK(HostPort::parse("[::1]:80")->host == "::1");
    CHECK(HostPort::parse("[::1]", 443)->port == 443);
    for (const char* text :
         {"", "a", "a:", ":80", "a:65536", "a:+1", "a b:1", "::1:80", "[::1]80", "http://a:1"}) {
        CAPTURE(text);
        CHECK_FALSE(HostPort::parse(text));
    }
}

TEST_CASE("brackets are closed, and hold an IPv6 address") {
    CHECK_FALSE(HostPort::parse("[name]:80"));
    CHECK_FALSE(HostPort::parse("[::1", 80));
    CHECK_FALSE(HostPort::parse("[192.0.2.1]:80"));
}

TEST_CASE("a network holds the addresses that share its prefix, to the bit") {
    const IpAddress base = ip("2001:db8:85a3:8d3:1319:8a2e:370:7348");
    for (unsigned length = 0; length <= 128; ++length) {
        const Network network =
            *Network::parse(std::string{IpText{base}.view()} + "/" + std::to_string(length));
        for (unsigned bit = 0; bit < 128; ++bit) {
            IpAddress other = base;
            other.bytes.at(bit / 8) ^= static_cast<std::uint8_t>(0x80U >> (bit % 8));
            REQUIRE(network.contains(other) == (bit >= length));
        }
    }
}

TEST_CASE("an IPv4 network holds IPv4 addresses only") {
    CHECK(holds("172.16.0.0/12", "172.31.255.255"));
    CHECK_FALSE(holds("172.16.0.0/12", "172.32.0.0"));
    CHECK(holds("0.0.0.0/0", "203.0.113.9"));
    CHECK_FALSE(holds("0.0.0.0/0", "2001:db8::1"));
    CHECK_FALSE(holds("192.0.2.2", "192.0.2.3"));
    for (const char* text : {"10.0.0.0/", "10.0.0.0/33", "10.0.0.0/-1", "::/129", "/8", "10/8"}) {
        CAPTURE(text);
        CHECK_FALSE(Network::parse(text));
    }
}

TEST_CASE("a timer that is stopped or destroyed by another of the same tick does not fire") {
    TimerWheel wheel{start};
    int fired = 0;
    Timer stopped{wheel, [&] { ++fired; }};
    auto destroyed = std::make_unique<Timer>(wheel, [&] { ++fired; });
    Timer first{wheel, [&] {
                    stopped.stop();
                    destroyed.reset();
                }};
    first.start(1s);
    stopped.start(1s);
    destroyed->start(1s);

    let_pass(wheel, 2s);
    CHECK(destroyed == nullptr);
    CHECK(fired == 0);
    CHECK(wheel.next_due() == TimePoint::max());
}

TEST_CASE("a timer that restarts itself without delay waits for the next tick") {
    TimerWheel wheel{start};
    int fired = 0;
    Timer timer{wheel, [&] {
                    if (++fired < 10) timer.start(0s);
                }};
    timer.start(0s);
    let_pass(wheel, tick);
    CHECK(fired == 1);
    let_pass(wheel, tick);
    CHECK(fired == 2);
}

TEST_CASE("after a long stall the due timers fire, and the others keep waiting") {
    TimerWheel wheel{start};
    int fired = 0;
    Timer soon{wheel, [&] { ++fired; }};
    Timer later{wheel, [&] { ++fired; }};
    Timer never{wheel, [&] { ++fired; }};
    soon.start(1ms);
    later.start(30min);
    never.start(forever);

    let_pass(wheel, 1h);
    CHECK(fired == 2);
    CHECK(never.is_running());
}

TEST_CASE("no timer fires early, twice, or over two ticks late") {
    Dice dice{3};
    TimerWheel wheel{start};
    std::vector<std::optional<TimePoint>> deadlines(32);
    std::deque<Timer> timers;
    int fired = 0;

    // Up to 40 s, which is more than twice round the wheel.
    const auto some_time = [&] { return Duration{dice.below(dice.one_in(4) ? 40'000'000'000 : 50'000'000)}; };
    const auto disturb_one = [&] {
        const std::size_t index = dice.below(timers.size());
        if (dice.one_in(5)) {
            timers[index].stop();
            deadlines[index].reset();
        } else {
            const Duration delay = some_time();
            timers[index].start(delay);
            deadlines[index] = wheel.now() + delay;
        }
    };
    for (auto& each : deadlines) {
        timers.emplace_back(wheel, [&, deadline = &each] {
            REQUIRE(deadline->has_value());
            REQUIRE(wheel.now() >= **deadline);
            REQUIRE(wheel.now() <= **deadline + 2 * tick);
            deadline->reset();
            ++fired;
            if (dice.one_in(3)) disturb_one();
        });
    }

    // Like the loop, this sleeps until the wheel is due or something else happens.
    for (int step = 0; step < 5000; ++step) {
        wheel.set_now(std::min(wheel.next_due(), wheel.now() + some_time()));
        if (dice.one_in(2)) disturb_one();
        wheel.fire_due_timers();
    }
    for (int step = 0; step < 1000 && wheel.next_due() != TimePoint::max(); ++step) {
        let_pass(wheel, wheel.next_due() - wheel.now());
    }
    CHECK(fired > 1000);
    CHECK(std::ranges::count(deadlines, std::optional<TimePoint>{}) == std::ssize(deadlines));
}

}  // namespace
}  // namespace gatehouse::net
