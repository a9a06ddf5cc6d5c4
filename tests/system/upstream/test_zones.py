"""Requests stay in the gateway's zone while it has enough servers."""

import pytest

from support.clients.held_requests import RequestHolder
from support.clients.traffic import RULES, answers, balance, eject, wait_until_served_by
from support.server_lists import ServerFile, entry, listing, proxy_to_source
from support.servers.backend import answer, reset_connection
from support.servers.health_endpoint import HealthEndpoint, health
from support.waiting import let_time_pass


def in_zone(zone, *servers):
    return [entry(server, f'zone = "{zone}"') for server in servers]


def zoned(local, remote, service="", route="", zone="a"):
    servers = listing(*in_zone("a", *local), *in_zone("b", *remote))
    return proxy_to_source(servers, service, route) + f'[gateway]\nzone = "{zone}"\n'


@pytest.fixture
def near(new_backend):
    return new_backend("near")


@pytest.fixture
def far(new_backend):
    return new_backend("far")


@pytest.mark.parametrize("rule", RULES)
def test_requests_stay_in_the_zone(gateway, near, far, rule):
    gateway.start(zoned([near], [far], balance(rule)))
    assert answers(gateway, 40) == ["near"] * 40


def test_zones_match_in_any_letter_case(gateway, near, far):
    servers = listing(*in_zone("EU-west", near), *in_zone("eu-east", far))
    gateway.start(proxy_to_source(servers) + '[gateway]\nzone = "eu-WEST"\n')
    assert set(answers(gateway, 8)) == {"near"}


def test_a_server_without_a_zone_is_not_local(gateway, near, far):
    gateway.start(proxy_to_source(listing(*in_zone("a", near), far)) + '[gateway]\nzone = "a"\n')
    assert set(answers(gateway, 8)) == {"near"}


def test_a_gateway_without_a_zone_prefers_none(gateway, near, far):
    gateway.start(proxy_to_source(listing(near, *in_zone("b", far))))
    assert set(answers(gateway, 8)) == {"near", "far"}


def test_affinity_can_be_switched_off(gateway, near, far):
    gateway.start(zoned([near], [far], "zone_affinity = false"))
    assert set(answers(gateway, 8)) == {"near", "far"}


def test_a_zone_without_servers_uses_all_others(gateway, near, far):
    gateway.start(zoned([near], [far], zone="c"))
    assert set(answers(gateway, 8)) == {"near", "far"}


def test_a_reload_moves_the_gateway_to_another_zone(gateway, near, far):
    gateway.start(zoned([near], [far]))
    assert set(answers(gateway, 8)) == {"near"}
    gateway.reload(zoned([near], [far], zone="b"))
    assert set(answers(gateway, 8)) == {"far"}


def test_a_server_may_change_its_zone(gateway, near, far):
    file = ServerFile(gateway, *in_zone("a", near), *in_zone("b", far))
    gateway.start(proxy_to_source(file.source) + '[gateway]\nzone = "a"\n')
    assert set(answers(gateway, 8)) == {"near"}
    file.write(*in_zone("b", near), *in_zone("a", far))
    wait_until_served_by(gateway, "far")


def test_requests_spill_over_only_while_under_half_of_the_zone_is_healthy(gateway, new_backend, far):
    local = [HealthEndpoint(new_backend(f"near-{number}")) for number in range(4)]
    gateway.start(zoned(local, [far], health(interval="50ms")))
    local[0].verdict = local[1].verdict = answer(503)
    gateway.events.wait_for("is unhealthy", count=2)
    let_time_pass(0.15)
    assert set(answers(gateway, 12)) == {"near-2", "near-3"}

    local[2].verdict = answer(503)
    wait_until_served_by(gateway, "near-3", "far")
    local[0].verdict = answer(200)
    wait_until_served_by(gateway, "near-0", "near-3")


def test_a_zone_whose_servers_are_listed_but_dead_is_left(gateway, near, far, new_port):
    gateway.start(zoned([near, new_port(), new_port()], [far], eject("after = 1")))
    assert set(answers(gateway, 12)) <= {"near", "far"}
    wait_until_served_by(gateway, "near", "far")


def test_requests_come_home_when_an_ejection_ends(gateway, near, far):
    near.stop()
    gateway.start(zoned([near], [far], 'eject = { after = 1, base = "300ms", max = "300ms" }'))
    assert answers(gateway, 6) == ["far"] * 6
    near.start()
    wait_until_served_by(gateway, "near")


def test_a_retry_leaves_the_zone_only_after_every_local_server(gateway, new_backend, far):
    local = [new_backend(name, reset_connection) for name in "ab"]
    gateway.start(zoned(local, [far], "eject = false"))
    assert answers(gateway, 5) == ["far"] * 5
    assert [len(backend.requests) for backend in local] == [5, 5]


def test_a_request_leaves_a_zone_whose_servers_are_full(gateway, near, far):
    holder = RequestHolder(near)
    gateway.start(zoned([near], [far], "max_active = 1"))
    held = holder.hold(gateway)
    assert answers(gateway, 4) == ["far"] * 4
    held.finish()
    wait_until_served_by(gateway, "near")
