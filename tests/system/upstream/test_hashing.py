"""The `hash` rule keeps a key on its server, and moves as few keys as it can."""

import pytest

from support.clients.traffic import answers, answers_to, assert_share, balance
from support.configs import proxy_to
from support.server_lists import ServerFile, entry, listing, proxy_to_source
from support.waiting import wait_until

BY_COOKIE = balance("hash")
CALLERS = 200
REQUESTS = {
    "cookie:sid": lambda key, noise: (f"/{noise}", {"Cookie": f"other={noise}; sid={key}"}),
    "header:x-user": lambda key, noise: (f"/{noise}", {"X-User": str(key)}),
    "query:user": lambda key, noise: (f"/?other={noise}&user={key}", {}),
    "client_ip": lambda key, noise: (f"/{noise}", {"X-Forwarded-For": f"127.0.1.{key}"}),
}
BEHIND_A_PROXY = '[gateway]\nworkers = 2\ntrusted_proxies = ["127.0.0.1/32"]\n'


@pytest.fixture
def backends(new_backend):
    return [new_backend(name) for name in "abcd"]


def moves(before, after):
    return {(old, new) for old, new in zip(before, after) if old != new}


@pytest.mark.parametrize("key", REQUESTS)
def test_the_key_alone_chooses_the_server(gateway, backends, key):
    gateway.start(proxy_to(*backends, service=f'balance = "hash"\nhash_key = "{key}"') + BEHIND_A_PROXY)
    first, second = (answers_to(gateway, (REQUESTS[key](number, noise) for number in range(120)))
                     for noise in "xy")
    assert first == second
    assert set(first) == set("abcd")


@pytest.mark.parametrize("service", ['balance = "hash"', BY_COOKIE], ids=["by default", "without the key"])
def test_a_caller_goes_by_its_address(gateway, backends, service):
    def server_for(number):
        return gateway.http1(source=f"127.0.1.{number}").get("/").text

    gateway.start(proxy_to(*backends, service=service))
    first = [server_for(number) for number in range(1, 31)]
    assert [server_for(number) for number in range(1, 31)] == first
    assert len(set(first)) > 1


def test_another_gateway_with_the_list_in_another_order_agrees(gateway, backends):
    gateway.start(proxy_to(*backends, service=BY_COOKIE))
    before = answers(gateway, CALLERS)
    gateway.stop()
    gateway.start(proxy_to(*reversed(backends), service=BY_COOKIE) + '[gateway]\nname = "other"\n')
    assert answers(gateway, CALLERS) == before


def test_keys_follow_the_weights(gateway, new_backend):
    servers = listing(entry(new_backend("heavy"), "weight = 9"), new_backend("light"))
    gateway.start(proxy_to_source(servers, BY_COOKIE))
    assert_share(answers(gateway, 600), "light", 0.05, 0.16)


def test_a_server_that_leaves_moves_only_its_own_keys(gateway, backends):
    file = ServerFile(gateway, *backends)
    gateway.start(proxy_to_source(file.source, BY_COOKIE))
    before = answers(gateway, CALLERS)
    file.write(*backends[1:])
    wait_until(lambda: "a" not in answers(gateway, CALLERS), "the server to leave")
    moved = moves(before, answers(gateway, CALLERS))
    assert {old for old, _ in moved} == {"a"}
    assert len(moved) > 1


def test_the_heaviest_server_too_moves_only_its_own_keys(gateway, backends):
    others = [entry(backend, f"weight = {weight}") for backend, weight in zip(backends[1:], [200, 300, 500])]
    gateway.start(proxy_to_source(listing(entry(backends[0], "weight = 1000"), *others), BY_COOKIE))
    before = answers(gateway, CALLERS)
    gateway.reload(proxy_to_source(listing(*others), BY_COOKIE))
    assert {old for old, _ in moves(before, answers(gateway, CALLERS))} == {"a"}


def test_a_server_that_joins_moves_keys_only_onto_itself(gateway, backends):
    gateway.start(proxy_to(*backends[:3], service=BY_COOKIE))
    before = answers(gateway, CALLERS)
    gateway.reload(proxy_to(*backends, service=BY_COOKIE))
    assert {new for _, new in moves(before, answers(gateway, CALLERS))} == {"d"}


def test_a_dead_servers_keys_stay_with_one_stand_in_and_then_return(gateway, backends):
    gateway.start(proxy_to(*backends, service=BY_COOKIE + 'eject = { base = "200ms", max = "200ms" }'))
    before = answers(gateway, CALLERS)
    backends[0].stop()
    during = answers(gateway, CALLERS)
    assert {old for old, _ in moves(before, during)} == {"a"}
    assert set(during) == set("bcd")
    assert answers(gateway, CALLERS) == during

    backends[0].start()
    wait_until(lambda: answers(gateway, CALLERS) == before, "every key to return")
