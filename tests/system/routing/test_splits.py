"""A split shares a route's requests between arms, by weight or by caller."""

import pytest

from support.clients.held_requests import RequestHolder, assert_bulkhead_capacity
from support.clients.traffic import answers, answers_to, assert_share, wait_until_served_by
from support.server_lists import ServerFile, entry, listing, split_between

STICKY = 'sticky = "cookie:sid"\n'
CALLERS = 300


@pytest.fixture
def arms(new_backend):
    """Gives the configuration for weights of the services `a`, `b` and `c`, with a server each."""
    backends = [new_backend(name) for name in "abc"]
    return lambda *weights, route="": split_between(
        {backend.name: ([backend], weight) for backend, weight in zip(backends, weights)}, route)


def by_metadata(source, *arms):
    tables = ", ".join(f'{{ service = "app", {keys} }}' for keys in arms)
    return f'[services.app]\n{source}[routes.all]\npath = "/**"\nsplit = [{tables}]\n'


def version(server, number):
    return entry(server, f'metadata = {{ version = "{number}" }}')


def stable(weight):
    return f'name = "stable", weight = {weight}'


def canary(weight):
    return f'name = "canary", metadata = {{ version = "2" }}, weight = {weight}'


@pytest.mark.parametrize("route", ["", STICKY], ids=["at random", "sticky"])
def test_shares_follow_the_weights(gateway, arms, route):
    gateway.start(arms(7000, 2000, 1000, route=route))
    seen = answers(gateway, 800)
    for name, share in {"a": 0.7, "b": 0.2, "c": 0.1}.items():
        assert_share(seen, name, share)


@pytest.mark.parametrize("route", ["", STICKY], ids=["at random", "sticky"])
def test_an_arm_of_weight_0_gets_nothing(gateway, arms, route):
    gateway.start(arms(0, 1, 0, route=route))
    assert answers(gateway, 60) == ["b"] * 60


def test_without_sticky_a_caller_meets_every_arm(gateway, arms):
    gateway.start(arms(1, 1))
    assert set(answers_to(gateway, [("/", {"Cookie": "sid=1"})] * 40)) == {"a", "b"}


def test_the_last_of_32_arms_is_reached(gateway, backend):
    gateway.start(by_metadata(listing(backend), *(f'name = "arm-{number}", weight = {int(number == 31)}'
                                                  for number in range(32))))
    assert gateway.access.record_of(gateway.get("/"))["arm"] == "arm-31"


def test_the_access_record_names_the_arm_after_its_service_by_default(gateway, arms):
    gateway.start(arms(1, 1) + '[routes.plain]\npath = "/plain"\nservice = "a"\n')
    seen = answers(gateway, 40)
    assert [(record["arm"], record["service"]) for record in gateway.access.wait_for_many(40)] == [
        (name, name) for name in seen]
    assert "arm" not in gateway.access.record_of(gateway.get("/plain"))


def test_an_arm_has_the_servers_that_match_or_else_those_that_nobody_claims(gateway, new_backend):
    plain, one, two, part, beta = map(new_backend, ["plain", "one", "two", "part", "beta"])
    servers = listing(plain, version(one, 1), version(two, 2), version(part, 3),
                      entry(beta, 'metadata = { version = "3", lane = "beta", rack = "7" }'))
    gateway.start(by_metadata(servers, stable(1), canary(1),
                              'name = "beta", metadata = { version = "3", lane = "beta" }, weight = 1'))
    seen = answers(gateway, 200)
    assert {(record["arm"], name) for record, name in zip(gateway.access.wait_for_many(200), seen)} == {
        ("stable", "plain"), ("stable", "one"), ("stable", "part"), ("canary", "two"), ("beta", "beta")}


def test_an_arm_of_weight_0_still_claims_its_servers(gateway, new_backend):
    servers = listing(new_backend("old"), version(new_backend("new"), 2))
    gateway.start(by_metadata(servers, stable(1), canary(0)))
    assert answers(gateway, 20) == ["old"] * 20


def test_an_arm_claims_only_servers_of_its_own_service(gateway, new_backend):
    gateway.start(f"""
        [services.old]
        {listing(version(new_backend("old"), 2))}
        [services.new]
        {listing(version(new_backend("new"), 2))}
        [routes.all]
        path = "/**"
        split = [{{ service = "old", weight = 1 }}, {{ service = "new", {canary(1)} }}]
    """)
    assert set(answers(gateway, 40)) == {"old", "new"}


def test_another_route_keeps_all_the_servers(gateway, new_backend):
    servers = listing(new_backend("old"), version(new_backend("new"), 2))
    gateway.start(by_metadata(servers, stable(1), canary(0))
                  + '[routes.plain]\npath = "/plain"\nservice = "app"\n')
    assert set(answers(gateway, 4, "/plain")) == {"old", "new"}


def test_an_arm_is_skipped_while_it_has_no_servers(gateway, new_backend):
    old, new = new_backend("old"), new_backend("new")
    file = ServerFile(gateway, old)
    gateway.start(by_metadata(file.source, stable(1), canary(1)))
    assert answers(gateway, 40) == ["old"] * 40
    file.write(old, version(new, 2))
    wait_until_served_by(gateway, "old", "new")
    file.write(version(new, 2))
    wait_until_served_by(gateway, "new")
    file.write()
    wait_until_served_by(gateway, "no_servers")


def test_a_server_changes_arms_with_its_metadata(gateway, new_backend):
    first, second = new_backend("first"), new_backend("second")
    file = ServerFile(gateway, version(first, 1), version(second, 2))
    gateway.start(by_metadata(file.source, stable(0), canary(1)))
    assert answers(gateway, 4) == ["second"] * 4
    file.write(version(first, 2), version(second, 1))
    wait_until_served_by(gateway, "first")


def test_an_arm_takes_turns_among_its_own_servers(gateway, new_backend):
    servers = listing(*map(new_backend, "ab"), *(version(new_backend(name), 2) for name in "cd"))
    gateway.start(by_metadata(servers, stable(1), canary(1)))
    seen = answers(gateway, 80)
    for first, second in ("ab", "cd"):
        assert abs(seen.count(first) - seen.count(second)) <= 1


def test_each_arm_is_spoken_to_as_its_service_says(gateway, new_stream_backend):
    stream_backends = [
        new_stream_backend(protocol, handler=lambda call: call.respond(200, call.request.version.encode()))
        for protocol in ("http1", "http2")]
    config = split_between({stream_backend.protocol: ([stream_backend], 1)
                            for stream_backend in stream_backends})
    gateway.start(config.replace("[services.http2]\n", '[services.http2]\nprotocol = "http2"\n'))
    assert set(answers(gateway, 40)) == {"HTTP/1.1", "HTTP/2"}


def test_the_arms_share_the_routes_bulkhead(gateway, new_backend):
    backends = [new_backend(name) for name in "ab"]
    holder = RequestHolder(*backends)
    gateway.start(split_between({one.name: ([one], 1) for one in backends}, "bulkhead.max_concurrent = 4"))
    assert_bulkhead_capacity(gateway, holder, 4)


def test_a_caller_stays_on_its_arm_on_every_worker_and_gateway(gateway, arms):
    gateway.start(arms(5, 3, 2, route=STICKY) + "[gateway]\nworkers = 2\n")
    before = answers(gateway, CALLERS)
    assert answers(gateway, CALLERS) == before
    gateway.stop()
    gateway.start(arms(5, 3, 2, route=STICKY) + '[gateway]\nname = "other"\n')
    assert answers(gateway, CALLERS) == before


@pytest.mark.parametrize("raised, weights", [("a", (90, 30, 30)), ("b", (30, 90, 30)), ("c", (30, 30, 90))])
def test_raising_a_weight_only_moves_callers_onto_that_arm(gateway, arms, raised, weights):
    gateway.start(arms(30, 30, 30, route=STICKY))
    before = answers(gateway, CALLERS)
    gateway.reload(arms(*weights, route=STICKY))
    assert {new for old, new in zip(before, answers(gateway, CALLERS)) if old != new} == {raised}


def test_a_roll_out_never_sends_a_caller_back(gateway, arms):
    gateway.start(arms(100, 0, route=STICKY))
    moved = set()
    for percent in (5, 25, 60, 100):
        gateway.reload(arms(100 - percent, percent, route=STICKY))
        now = {caller for caller, name in enumerate(answers(gateway, 150)) if name == "b"}
        assert now >= moved
        moved = now
    assert len(moved) == 150


def test_a_caller_without_the_key_is_placed_by_address(gateway, arms):
    def arm_for(number):
        return gateway.http1(source=f"127.0.1.{number}").get("/").text

    gateway.start(arms(1, 1, route=STICKY))
    first = [arm_for(number) for number in range(1, 31)]
    assert [arm_for(number) for number in range(1, 31)] == first
    assert set(first) == {"a", "b"}


def test_sticky_and_hash_on_one_key_leave_no_server_idle(gateway, new_backend):
    servers = listing(*map(new_backend, "ab"), *(version(new_backend(name), 2) for name in "cd"))
    gateway.start(by_metadata(servers + 'balance = "hash"\nhash_key = "cookie:sid"\n', stable(1), canary(1))
                  + STICKY)
    assert set(answers(gateway, CALLERS)) == set("abcd")
