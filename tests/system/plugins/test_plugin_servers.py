"""Plugins that list, filter, check and choose a service's servers."""

import pytest

from support.clients.held_requests import RequestHolder
from support.clients.traffic import NO_RETRY_OR_BREAKER, answers, wait_until_served_by
from support.configs import HELLO, proxy_to
from support.puppet import TWO_WORKERS, plugin
from support.server_lists import ServerFile, entry, listing, proxy_to_source
from support.servers.backend import answer, stay_silent
from support.servers.health_endpoint import HealthEndpoint
from support.waiting import wait_until

LISTED = 'discovery = { plugin = "fleet", refresh = "20ms" }\n'
CHOSEN = 'balance = { plugin = "fleet" }\n'


def fleet(*keys, **config):
    return plugin("fleet", "fleet", *keys, **config)


def lists(*servers, status=200, lane="open"):
    return answer(status, "".join(f"{server.address} 1 a {lane}\n" for server in servers).encode())


def lane(server, name):
    return entry(server, f'metadata = {{ lane = "{name}" }}')


def wait_for_two_more(registry):
    """Then the gateway has acted on an answer that was made after this call."""
    registry.wait_for_requests(len(registry.requests) + 2)


@pytest.fixture
def one(new_backend):
    return new_backend("one")


@pytest.fixture
def two(new_backend):
    return new_backend("two")


@pytest.fixture
def registry(new_backend, one):
    return new_backend("registry", lists(one))


def test_a_list_is_there_at_start_and_is_followed(gateway, registry, one, two):
    gateway.start(fleet(registry=registry.url) + TWO_WORKERS + proxy_to_source(LISTED))
    assert (gateway.get("/").text, registry.targets[0]) == ("one", "/app")
    registry.behaviour = lists(one, two)
    wait_until_served_by(gateway, "one", "two")
    registry.behaviour = lists()
    wait_until(lambda: gateway.get("/").cause == "no_servers", "the list to be empty")
    assert {event.thread for event in gateway.events.matching("listing app")} == {"control"}


@pytest.mark.parametrize("fault", ["throws", "bad address", "times out"])
def test_a_list_that_fails_leaves_the_last_good_one(gateway, registry, two, fault):
    gateway.start(fleet('timeout = "200ms"', registry=registry.url) + proxy_to_source(LISTED))
    gateway.wait_until_serving("/", "one")
    registry.behaviour = {"throws": lists(two, status=500), "bad address": answer(200, b"no:port 1 a open"),
                          "times out": stay_silent}[fault]
    wait_for_two_more(registry)
    assert set(answers(gateway, 4)) == {"one"}
    registry.behaviour = lists(two)
    wait_until_served_by(gateway, "two")


def test_a_list_that_is_parked_holds_up_neither_a_reload_nor_the_exit(gateway, registry):
    config = fleet('timeout = "5m"', registry=registry.url) + proxy_to_source(LISTED)
    gateway.start(config)
    registry.behaviour = stay_silent
    asked = len(registry.requests)
    registry.wait_for_requests(asked + 1)
    gateway.reload(config + HELLO)
    assert (gateway.get("/").text, gateway.get("/hello").text) == ("one", "hello")


def test_a_reload_moves_a_list_to_the_new_instance(gateway, registry, new_backend, two):
    gateway.start(fleet(registry=registry.url) + proxy_to_source(LISTED))
    other = new_backend("other", lists(two))
    gateway.reload(fleet(registry=other.url) + proxy_to_source(LISTED))
    wait_until_served_by(gateway, "two")
    wait_for_two_more(other)
    asked = len(registry.requests)
    wait_for_two_more(other)
    assert len(registry.requests) == asked


def test_a_rule_sees_what_the_list_said_and_each_servers_load(gateway, registry, one, two):
    registry.behaviour = answer(200, f"{one.address} 2 EU-1 blue\n{two.address} 5 eu-2 green\n".encode())
    holder = RequestHolder(two)
    gateway.start(fleet(registry=registry.url) + proxy_to_source(LISTED + CHOSEN))
    held = holder.hold(gateway)
    response = gateway.get("/")
    assert response.text == "two"
    for line in (f"{one.address} weight=2 zone=eu-1 lane=blue load=0",
                 f"{two.address} weight=5 zone=eu-2 lane=green load=1"):
        gateway.events.wait_for(f"offered app {line}", response.trace_id)
    held.finish()


def test_a_rule_is_offered_only_servers_that_can_take_the_request(gateway, refusing, one, two):
    holder = RequestHolder(two)
    servers = listing(entry(refusing, "weight = 9"), one, entry(two, "weight = 5"))
    gateway.start(fleet() + proxy_to_source(servers, CHOSEN + "max_active = 1"))
    held = holder.hold(gateway)
    assert answers(gateway, 4) == ["one"] * 4
    held.finish()


def test_a_rule_gets_the_hash_of_the_caller(gateway, one, two):
    gateway.start(fleet(rule="hash") + TWO_WORKERS
                  + proxy_to(one, two, service=CHOSEN + 'hash_key = "cookie:sid"'))
    first = answers(gateway, 40)
    gateway.http1().get("/")
    assert answers(gateway, 40) == first and set(first) == {"one", "two"}


@pytest.mark.parametrize("rule", ["throw", "nothing", "beyond", "park"])
def test_a_rule_that_fails_or_chooses_nothing_leaves_it_to_chance(gateway, one, two, rule):
    gateway.start(fleet(rule=rule) + proxy_to(one, two, service=CHOSEN))
    assert set(answers(gateway, 40)) == {"one", "two"}


def test_a_list_filter_follows_the_list_and_keeps_all_when_it_fails(gateway, one, two):
    file = ServerFile(gateway, lane(one, "open"), lane(two, "closed"))
    gateway.start(fleet() + proxy_to_source(file.source, 'subset = { plugin = "fleet" }'))
    assert set(answers(gateway, 6)) == {"one"}
    file.write(lane(one, "closed"), lane(two, "broken"))
    wait_until_served_by(gateway, "one", "two")
    assert {event.thread for event in gateway.events.matching("filtering app")} == {"control"}


def test_a_list_filter_comes_before_metadata_and_size(gateway, new_backend, one, two):
    closed = [lane(new_backend("closed"), "closed") for _ in range(8)]
    gateway.start(fleet() + proxy_to_source(listing(*closed, lane(one, "blue")),
                                            'subset = { plugin = "fleet", size = 1 }'))
    assert set(answers(gateway, 4)) == {"one"}
    gateway.reload(fleet() + proxy_to_source(listing(lane(one, "blue"), lane(two, "green")),
                                             'subset = { plugin = "fleet", metadata.lane = "green" }'))
    assert set(answers(gateway, 4)) == {"two"}


@pytest.mark.parametrize("verdict", [answer(503), stay_silent], ids=["throws", "times out"])
def test_a_health_check_takes_a_server_out_and_brings_it_back(gateway, one, two, verdict):
    checked = HealthEndpoint(one)
    health = 'health = { plugin = "fleet", interval = "20ms", timeout = "300ms", fall = 1 }'
    gateway.start(fleet('timeout = "5m"') + proxy_to(one, two, service=health, route=NO_RETRY_OR_BREAKER))
    wait_until_served_by(gateway, "one", "two")
    checked.verdict = verdict
    wait_until_served_by(gateway, "two")
    checked.verdict = answer(200)
    wait_until_served_by(gateway, "one", "two")
    assert {event.thread for event in gateway.events.matching("checking app")} == {"control"}
