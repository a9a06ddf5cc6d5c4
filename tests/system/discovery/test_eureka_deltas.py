"""What each poll of Eureka fetches: deltas, and the whole registry when they will not do."""

import pytest

from support.discovery import TO_BILLING, servers_in_use, start_serving, wait_for_servers
from support.servers.backend import answer
from support.servers.mock_eureka import DELTA, FULL, eureka_table, instance
from support.waiting import wait_until


@pytest.fixture
def first(gateway, eureka, new_backend):
    """The only instance of a service that is being served."""
    listed = instance(new_backend("first").port)
    eureka.publish_quietly({"BILLING": [listed]})
    start_serving(gateway, eureka.table(refresh="50ms") + TO_BILLING)
    return listed


def refuse_full_fetches(eureka):
    def serve(peer, request):
        (eureka.serve if request.target == DELTA else answer(503))(peer, request)

    eureka.behaviour = serve


def polls_from(eureka, place, count):
    wait_until(lambda: len(eureka.polls) >= place + count, f"{count} polls")
    return eureka.polls[place:place + count]


def test_the_first_poll_and_every_twentieth_are_whole(gateway, eureka, backend, refusing):
    idle = [instance(refusing, instanceId=status, status=status)
            for status in ("DOWN", "STARTING", "OUT_OF_SERVICE", "UNKNOWN")]
    unusable = instance(refusing, hostName="", ipAddr="")
    eureka.publish({"BILLING": [instance(backend.port), *idle], "UNROUTED": [*idle, unusable]})
    gateway.start(eureka.table(refresh="20ms") + TO_BILLING)
    polls = polls_from(eureka, 0, 45)
    whole = [place for place, target in enumerate(polls) if target == FULL]
    assert len(whole) == 3 and whole[0] == 0 and whole[2] - whole[1] == 20, whole
    assert set(polls) == {FULL, DELTA}


@pytest.mark.parametrize("change", ["added", "moved", "down", "deleted"])
def test_a_delta_alone_changes_the_list(gateway, eureka, new_backend, change):
    first, second, new = (instance(new_backend(name).port) for name in ("first", "second", "new"))
    listed, serving = {
        "added": ([first, second, new], ["first", "second", "new"]),
        "moved": ([first, {**second, "port": new["port"]}], ["first", "new"]),
        "down": ([first, {**second, "status": "DOWN"}], ["first"]),
        "deleted": ([first], ["first"]),
    }[change]
    eureka.publish_quietly({"BILLING": [first, second]})
    start_serving(gateway, eureka.table() + TO_BILLING)

    def change_in_the_delta_only():
        before = eureka.document
        eureka.publish({"BILLING": listed})
        eureka.document = before

    eureka.before_next_delta(change_in_the_delta_only)
    wait_for_servers(gateway, *serving)


def test_a_delta_that_repeats_keeps_the_hash_in_agreement(gateway, eureka, first, new_backend, refusing):
    eureka.publish({"BILLING": [first], "BRIEF": [instance(refusing)]})
    eureka.publish({"BILLING": [{**first, "status": "DOWN"}, instance(new_backend("new").port)]})
    wait_for_servers(gateway, "new")
    assert polls_from(eureka, len(eureka.polls) + 1, 10).count(FULL) <= 1
    assert servers_in_use(gateway) == {"new"}


def test_an_instance_without_an_id_is_known_by_its_host_name(gateway, eureka, new_backend):
    def anonymous(name):
        listed = instance(new_backend(name).port)
        del listed["instanceId"]
        return {"BILLING": [listed]}

    eureka.publish(anonymous("old"))
    start_serving(gateway, eureka.table(refresh="50ms") + TO_BILLING)
    eureka.publish(anonymous("new"))
    wait_for_servers(gateway, "new")
    assert polls_from(eureka, len(eureka.polls) + 1, 10).count(FULL) <= 1


def test_a_hash_that_disagrees_brings_a_full_fetch(gateway, eureka, first, new_backend):
    unannounced = {"BILLING": [first, instance(new_backend("new").port)]}
    place = eureka.before_next_delta(lambda: eureka.publish_quietly(unannounced))
    assert polls_from(eureka, place, 2) == [DELTA, FULL]
    wait_for_servers(gateway, "first", "new")


def test_a_change_that_the_hash_cannot_see_is_found_by_a_periodic_fetch(gateway, eureka, first, new_backend):
    eureka.publish_quietly({"BILLING": [instance(new_backend("new").port)]})
    wait_for_servers(gateway, "new")


def test_a_failed_full_fetch_after_a_disagreement_keeps_the_list(gateway, eureka, first):
    refuse_full_fetches(eureka)
    eureka.publish_quietly({})
    gateway.events.wait_for("registry eureka", "failed", "503")
    eureka.wait_for_polls()
    assert servers_in_use(gateway) == {"first"}


@pytest.mark.parametrize("status", [403, 404])
def test_a_node_that_refuses_deltas_is_fetched_whole(gateway, eureka, first, new_backend, status):
    eureka.delta_status = status
    eureka.publish({"BILLING": [instance(new_backend("new").port)]})
    eureka.wait_for_polls(4)
    assert servers_in_use(gateway) == {"new"}
    assert not gateway.events.matching("failed")


def test_a_node_that_has_failed_is_fetched_whole(gateway, eureka, first):
    eureka.behaviour = answer(500)
    eureka.wait_for_polls()
    answered = []

    def serve(peer, request):
        answered.append(request.target)
        eureka.serve(peer, request)

    eureka.behaviour = serve
    wait_until(lambda: len(answered) >= 3, "three answers")
    assert answered[0] == FULL and DELTA in answered


def test_the_node_that_takes_over_is_fetched_whole(gateway, eureka, other_eureka, new_backend):
    eureka.publish_quietly({"BILLING": [instance(new_backend("first").port)]})
    other_eureka.publish_quietly({"BILLING": [instance(new_backend("second").port)]})
    start_serving(gateway, eureka_table(eureka.service_url, other_eureka.service_url) + TO_BILLING)
    eureka.wait_for_polls()
    eureka.stop()
    assert FULL in polls_from(other_eureka, 0, 2)
    wait_for_servers(gateway, "second")


@pytest.mark.parametrize("compresses", [True, False], ids=["gzip", "identity"])
def test_gzip_is_asked_for_but_not_required(gateway, eureka, backend, new_backend, compresses):
    eureka.compresses = compresses
    eureka.publish({"BILLING": [instance(backend.port)]})
    start_serving(gateway, eureka.table() + TO_BILLING)
    eureka.publish({"BILLING": [instance(new_backend("new").port)]})
    wait_for_servers(gateway, "new")
    assert all("gzip" in request.headers["accept-encoding"] for request in eureka.requests)
    assert not gateway.events.matching("failed")


def test_polls_share_one_connection(eureka, first):
    eureka.wait_for_polls(5)
    assert eureka.connection_count == 1
