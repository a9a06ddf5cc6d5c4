"""What each balancing rule chooses, and what all of them pass over."""

from collections import Counter

import pytest

from support.clients.held_requests import RequestHolder
from support.clients.traffic import NO_RETRY_OR_BREAKER, RULES, answers, assert_share, balance, eject
from support.configs import proxy_to
from support.server_lists import entry, listing, proxy_to_source
from support.servers.backend import answer, reset_connection
from support.servers.health_endpoint import HealthEndpoint, health
from support.waiting import let_time_pass, wait_until

every_rule = pytest.mark.parametrize("rule", RULES)


def weighted(new_backend, **weights):
    return listing(*(entry(new_backend(name), f"weight = {weight}") for name, weight in weights.items()))


def answer_slowly(peer, request):
    let_time_pass(0.3)
    peer.respond(200, b"slow")


def let_the_balancer_learn(gateway, backend, samples):
    wait_until(lambda: answers(gateway, 4) and len(backend.requests) >= samples, f"samples of {backend.name}")
    let_time_pass(0.15)


def test_random_is_even_but_takes_no_turns(gateway, new_backend):
    gateway.start(proxy_to(*map(new_backend, "abc"), service=balance("random")))
    seen = answers(gateway, 450)
    for name in "abc":
        assert_share(seen, name, 1 / 3)
    assert any(first == second for first, second in zip(seen, seen[1:]))


@pytest.mark.parametrize("rule", ["round_robin", "random", "least_loaded"])
def test_shares_follow_the_weights(gateway, new_backend, rule):
    gateway.start(proxy_to_source(weighted(new_backend, a=7, b=2, c=1), balance(rule)))
    seen = answers(gateway, 600)
    for name, share in {"a": 0.7, "b": 0.2, "c": 0.1}.items():
        assert_share(seen, name, share)


def test_response_time_respects_a_weight_that_no_speed_makes_up_for(gateway, new_backend):
    gateway.start(proxy_to_source(weighted(new_backend, heavy=1000, light=1), balance("response_time")))
    assert_share(answers(gateway, 300), "light", 0, 0.1)


def test_round_robin_keeps_the_weights_of_those_that_are_in(gateway, new_backend, refusing):
    servers = listing(entry(refusing, "weight = 1000"), entry(new_backend("a"), "weight = 4"),
                      new_backend("b"))
    gateway.start(proxy_to_source(servers, eject("after = 1")))
    assert_share(answers(gateway, 400), "a", 0.8)


@pytest.mark.parametrize("rule", ["round_robin", "random", "least_loaded", "hash"])
def test_an_ejected_servers_share_is_spread_over_the_rest(gateway, new_backend, refusing, rule):
    servers = [refusing, *map(new_backend, "ab")]
    gateway.start(proxy_to(*servers, service=balance(rule) + eject("after = 1")))
    assert_share(answers(gateway, 600), "a", *((0.3, 0.7) if rule == "hash" else (0.5,)))


@every_rule
def test_an_ejected_server_is_passed_over(gateway, new_backend, rule):
    bad = new_backend("bad", reset_connection)
    gateway.start(proxy_to(bad, new_backend("good"), service=balance(rule) + eject("after = 1")))
    wait_until(lambda: answers(gateway, 50) and bad.requests, "a request at the bad server")
    assert answers(gateway, 60) == ["good"] * 60
    assert len(bad.requests) == 1


@every_rule
def test_the_one_healthy_server_among_many_is_found(gateway, new_backend, new_port, rule):
    dead = [new_port() for _ in range(40)]
    sick = HealthEndpoint(new_backend("sick"), answer(503))
    gateway.start(proxy_to(*dead[:20], sick, new_backend("good"), *dead[20:], route=NO_RETRY_OR_BREAKER,
                           service=balance(rule) + health(interval="1h") + "eject = false"))
    assert answers(gateway, 60) == ["good"] * 60


@every_rule
def test_when_no_server_is_healthy_all_are_tried(gateway, new_backend, rule):
    sick = [HealthEndpoint(new_backend(name), answer(503)) for name in "ab"]
    gateway.start(proxy_to(*sick, service=balance(rule) + health(interval="1h")))
    wait_until(lambda: set(answers(gateway, 60)) == {"a", "b"}, "both to be tried")


@every_rule
def test_each_retry_goes_to_a_server_that_has_not_been_tried(gateway, new_backend, rule):
    backends = [new_backend(name, reset_connection) for name in "abcd"]
    gateway.start(proxy_to(*backends, service=balance(rule) + "eject = false", route="retry.attempts = 4"))
    for count in range(1, 6):
        assert gateway.get("/").cause == "upstream_reset"
        assert [len(backend.requests) for backend in backends] == [count] * 4


@every_rule
def test_servers_fill_up_to_max_active_and_then_all_are_tried(gateway, new_backend, rule):
    backends = [new_backend(name) for name in "abc"]
    holder = RequestHolder(*backends)
    gateway.start(proxy_to(*backends, service=balance(rule) + "max_active = 2") + "[gateway]\nworkers = 2\n")
    held = [holder.hold(gateway) for _ in range(6)]
    assert Counter(one.server for one in held) == {"a": 2, "b": 2, "c": 2}
    assert gateway.get("/").status == 200

    held[0].finish()
    gateway.access.wait_for_many(2)
    assert answers(gateway, 20) == [held[0].server] * 20


ENDINGS = {
    "answered": lambda held: held.finish(),
    "client leaves": lambda held: held.exchange.cancel(),
    "server resets": lambda held: held.peer.reset(),
    "garbage": lambda held: held.peer.send(b"garbage\r\n\r\n"),
}


@pytest.fixture
def busy(gateway, new_backend):
    """The request that fills one of the servers `a` and `b`."""
    backends = [new_backend(name) for name in "ab"]
    holder = RequestHolder(*backends)
    gateway.start(proxy_to(*backends, service="max_active = 1", route=NO_RETRY_OR_BREAKER))
    return holder.hold(gateway)


@pytest.mark.parametrize("end", ENDINGS.values(), ids=ENDINGS)
def test_a_request_is_in_flight_until_it_ends(gateway, busy, end):
    assert busy.server not in answers(gateway, 6)
    end(busy)
    gateway.access.wait_for(path="/held")
    assert Counter(answers(gateway, 6)) == {"a": 3, "b": 3}


def test_a_response_that_still_streams_is_in_flight(gateway, busy):
    busy.peer.begin_chunked()
    busy.exchange.read_head()
    assert busy.server not in answers(gateway, 6)


def test_requests_in_flight_are_counted_across_a_reload(gateway, busy):
    gateway.reload()
    assert busy.server not in answers(gateway, 6)
    busy.finish()
    assert busy.server in answers(gateway, 6)


def test_least_loaded_avoids_a_busy_server_until_it_is_free(gateway, new_backend):
    backends = [new_backend(name) for name in "abcd"]
    holder = RequestHolder(*backends)
    gateway.start(proxy_to(*backends, service=balance("least_loaded")) + "[gateway]\nworkers = 2\n")
    held = holder.hold(gateway)
    for _ in range(2):
        assert_share(answers(gateway, 200), held.server, 0, 1 / 4 ** 3)
    held.finish()
    assert_share(answers(gateway, 300), held.server, 1 / 4)


def test_response_time_avoids_a_slow_server_and_lets_it_recover(gateway, new_backend):
    slow = new_backend("slow", answer_slowly)
    gateway.start(proxy_to(slow, new_backend("fast"), service=balance("response_time")))
    let_the_balancer_learn(gateway, slow, samples=2)
    assert_share(answers(gateway, 200), "slow", 0, 0.1)

    slow.recover()
    wait_until(lambda: answers(gateway, 200).count("slow") > 40, "the healed server's share to return")


@pytest.mark.parametrize("fault", [reset_connection, answer(503)], ids=["reset", "failure status"])
def test_response_time_counts_a_quick_failure_as_slow(gateway, new_backend, fault):
    bad = new_backend("bad", fault)
    gateway.start(proxy_to(bad, new_backend("good"), service=balance("response_time") + "eject = false",
                           route=NO_RETRY_OR_BREAKER))
    let_the_balancer_learn(gateway, bad, samples=5)
    assert_share(answers(gateway, 300), "good", 0.85, 1)


def test_a_reload_changes_the_rule(gateway, new_backend):
    backends = [new_backend(name) for name in "abc"]
    gateway.start(proxy_to(*backends, service='balance = "hash"'))
    assert len(set(answers(gateway, 9))) == 1
    gateway.reload(proxy_to(*backends))
    assert Counter(answers(gateway, 9)) == {"a": 3, "b": 3, "c": 3}
