"""Instances that vanish from Eureka all at once, as they do when it restarts, are kept for a while."""

import pytest

from support.configs import HELLO
from support.discovery import TO_BILLING, servers_in_use, start_serving, wait_for_servers
from support.servers.mock_eureka import instance
from support.waiting import Stopwatch, let_time_pass

# The sizes of the applications before and after. The first is BILLING, which always vanishes.
MASS_DISAPPEARANCES = {
    "over half, from two applications": ([1, 4], [0, 2]),
    "three applications and over 15%": ([1, 1, 1, 16], [0, 0, 0, 16]),
    "eighteen of twenty applications": ([1] * 20, [0] * 18 + [1, 1]),
    "all twenty applications": ([1] * 20, [0] * 20),
    "the only instance": ([1], [0]),
}
ORDINARY_DEPARTURES = {
    "just half, from two applications": ([1, 3], [0, 2]),
    "over half, from one application": ([3, 1], [0, 1]),
    "three applications and just 15%": ([1, 1, 1, 17], [0, 0, 0, 17]),
    "two applications and over 15%": ([1, 1, 4], [0, 0, 4]),
    "one of five applications": ([1] * 5, [0] + [1] * 4),
}


def registry(backend, sizes):
    return {f"APP-{place}" if place else "BILLING":
            [instance(backend.port, instanceId=f"{place}-{number}") for number in range(size)]
            for place, size in enumerate(sizes)}


def restart(gateway, eureka):
    eureka.publish_quietly({})
    gateway.events.wait_for("vanished")


@pytest.fixture
def kept(gateway, eureka, new_backend):
    """Two backends that are in their grace period."""
    backends = new_backend("first"), new_backend("second")
    eureka.publish({"BILLING": [instance(each.port) for each in backends]})
    start_serving(gateway, eureka.table(refresh="50ms") + TO_BILLING)
    restart(gateway, eureka)
    return backends


@pytest.mark.parametrize("before, after", MASS_DISAPPEARANCES.values(), ids=MASS_DISAPPEARANCES)
def test_a_mass_disappearance_keeps_the_instances_with_one_warning(gateway, eureka, backend, before, after):
    eureka.publish(registry(backend, before))
    start_serving(gateway, eureka.table(refresh="50ms") + TO_BILLING)
    eureka.publish_quietly(registry(backend, after))
    eureka.wait_for_polls(6)
    assert servers_in_use(gateway) == {"backend"}
    assert [event.level for event in gateway.events.matching("vanished")] == ["WARN"]


@pytest.mark.parametrize("before, after", ORDINARY_DEPARTURES.values(), ids=ORDINARY_DEPARTURES)
def test_an_ordinary_departure_holds_at_once(gateway, eureka, backend, before, after):
    eureka.publish(registry(backend, before))
    start_serving(gateway, eureka.table() + TO_BILLING)
    eureka.publish_quietly(registry(backend, after))
    wait_for_servers(gateway, "no_servers")
    assert gateway.get("/").status == 503
    assert not gateway.events.matching("vanished")


def test_a_registry_that_a_delta_empties_is_believed(gateway, eureka, backend):
    eureka.publish(registry(backend, [1]))
    start_serving(gateway, eureka.table() + TO_BILLING)
    eureka.before_next_delta(lambda: eureka.publish({}))
    wait_for_servers(gateway, "no_servers")
    assert not gateway.events.matching("vanished")


def test_an_empty_node_that_refuses_deltas_gets_grace_too(gateway, eureka, backend):
    eureka.delta_status = 403
    eureka.publish(registry(backend, [1]))
    start_serving(gateway, eureka.table() + TO_BILLING)
    restart(gateway, eureka)
    eureka.wait_for_polls()
    assert servers_in_use(gateway) == {"backend"}


def test_grace_ends(gateway, eureka, backend):
    eureka.publish(registry(backend, [1]))
    start_serving(gateway, eureka.table('grace = "1s"') + TO_BILLING)
    stopwatch = Stopwatch()
    restart(gateway, eureka)
    wait_for_servers(gateway, "no_servers")
    assert stopwatch.seconds > 0.9


def test_grace_can_be_switched_off(gateway, eureka, backend):
    eureka.publish(registry(backend, [1] * 20))
    start_serving(gateway, eureka.table("grace = false") + TO_BILLING)
    eureka.publish_quietly({})
    wait_for_servers(gateway, "no_servers")
    assert not gateway.events.matching("vanished")


def test_an_instance_that_is_listed_again_outlasts_the_grace(gateway, eureka, new_backend):
    back, gone = instance(new_backend("back").port), instance(new_backend("gone").port)
    eureka.publish({"BILLING": [back, gone]})
    start_serving(gateway, eureka.table('grace = "1s"') + TO_BILLING)
    restart(gateway, eureka)
    eureka.publish({"BILLING": [back]})
    let_time_pass(1)
    wait_for_servers(gateway, "back")


def test_kept_instances_outlast_periodic_fetches_without_causing_more(gateway, eureka, kept):
    eureka.wait_for_polls(25)
    assert servers_in_use(gateway) == {"first", "second"}
    assert sum(not target.endswith("delta") for target in eureka.polls[-20:]) == 1


def test_a_kept_instance_that_refuses_costs_no_request(gateway, kept):
    kept[0].stop()
    wait_for_servers(gateway, "second")
    assert {gateway.request("POST", "/", body=b"data").text for _ in range(10)} == {"second"}


def test_a_new_instance_joins_the_kept_ones(gateway, eureka, kept, new_backend):
    eureka.publish({"BILLING": [instance(new_backend("new").port)]})
    wait_for_servers(gateway, "first", "second", "new")


def test_a_kept_instance_that_is_listed_as_down_leaves_at_once(gateway, eureka, kept):
    eureka.publish({"BILLING": [instance(kept[0].port, status="DOWN")]})
    wait_for_servers(gateway, "second")


def test_a_kept_instance_that_is_deleted_leaves_at_once(gateway, eureka, kept):
    def register_and_cancel():
        eureka.publish({"BILLING": [instance(kept[0].port)]})
        eureka.publish({})

    eureka.before_next_delta(register_and_cancel)
    wait_for_servers(gateway, "second")


def test_kept_instances_survive_a_reload(gateway, eureka, kept):
    gateway.reload(eureka.table(refresh="60ms") + TO_BILLING + HELLO)
    eureka.wait_for_polls()
    assert servers_in_use(gateway) == {"first", "second"}


def test_failing_over_to_an_empty_node_gets_grace(gateway, eureka, other_eureka, backend):
    eureka.publish(registry(backend, [1]))
    urls = f'"{eureka.service_url}", "{other_eureka.service_url}"'
    start_serving(gateway, f'[discovery.eureka]\nurls = [{urls}]\nrefresh = "100ms"\n' + TO_BILLING)
    eureka.stop()
    gateway.events.wait_for("vanished")
    other_eureka.wait_for_polls()
    assert servers_in_use(gateway) == {"backend"}
