"""An arm of a split that fails takes itself out, and returns when it heals."""

from collections import Counter

import pytest

from support.clients.held_requests import RequestHolder
from support.clients.traffic import answers
from support.configs import responder
from support.server_lists import entry, listing, split_between
from support.servers.backend import answer, echo, reset_connection
from support.waiting import wait_until

STAYS_OPEN = 'breaker = { min_requests = 4, window = "1m", open_for = "5m" }\n'
PROBES_SOON = 'breaker = { min_requests = 4, window = "1m", open_for = "200ms" }\n'
STICKY = 'sticky = "cookie:sid"\n'
BUSY = answer(503, b"busy")


@pytest.fixture
def stable(new_backend):
    return new_backend("stable")


@pytest.fixture
def canary(new_backend):
    return new_backend("canary", BUSY)


def halves(stable, canary, route=STAYS_OPEN):
    return split_between({"stable": ([stable], 1), "canary": ([canary], 1)}, route)


def mostly_canary(stable, canary, route=STAYS_OPEN):
    return split_between({"stable": ([stable], 1), "canary": ([canary], 10_000)}, route)


def test_a_failing_canary_is_out_after_min_requests_on_every_worker(gateway, stable, canary):
    gateway.start(halves(stable, canary) + "[gateway]\nworkers = 2\n")
    assert Counter(answers(gateway, 40) + answers(gateway, 40)) == {"busy": 4, "stable": 76}
    gateway.events.wait_for("breaker opened for all/canary")


def test_a_canary_by_metadata_is_out_although_its_service_is_mostly_well(gateway, stable, canary):
    gateway.start(f"""
        [services.app]
        {listing(stable, entry(canary, 'metadata = { version = "2" }'))}
        [routes.all]
        path = "/**"
        split = [{{ name = "old", service = "app", weight = 3 }},
                 {{ name = "new", service = "app", metadata = {{ version = "2" }}, weight = 1 }}]
    """ + STAYS_OPEN)
    assert Counter(answers(gateway, 120)) == {"busy": 4, "stable": 116}
    gateway.events.wait_for("breaker opened for all/new")
    assert {record["arm"] for record in gateway.access.wait_for_many(4, status=503)} == {"new"}


def test_a_canary_that_heals_returns(gateway, stable, canary):
    gateway.start(halves(stable, canary, PROBES_SOON))
    wait_until(lambda: answers(gateway, 10) and len(canary.requests) >= 6, "probes that fail")
    canary.recover()
    gateway.wait_until_serving("/", "canary")
    gateway.events.wait_for("breaker closed for all/canary")
    assert set(answers(gateway, 40)) == {"stable", "canary"}


def test_others_are_served_during_a_probe_and_one_that_leaves_lets_another_probe(gateway, stable, canary):
    def probe_is_held():
        exchanges.append(gateway.http1().begin("GET", "/held"))
        return holder.take(exchanges[-1]).server == "canary"

    holder, exchanges = RequestHolder(stable, canary), []
    gateway.start(mostly_canary(stable, canary, PROBES_SOON))
    wait_until(lambda: answers(gateway, 1) and len(canary.requests) >= 4, "the breaker to open")
    wait_until(probe_is_held, "a probe")
    canary.recover()
    assert answers(gateway, 10) == ["stable"] * 10
    exchanges[-1].cancel()
    gateway.wait_until_serving("/", "canary")


def test_only_the_failing_arms_callers_move_and_they_come_back(gateway, new_backend):
    backends = [new_backend(name) for name in "abc"]
    gateway.start(split_between({one.name: ([one], 1) for one in backends}, STICKY + """
        breaker = { min_requests = 4, error_percent = 1, open_for = "200ms" }
        retry.statuses = [503]
    """))
    before = answers(gateway, 90)
    backends[0].behaviour = BUSY
    during = answers(gateway, 90)
    assert {old for old, new in zip(before, during) if old != new} == {"a"}
    assert set(during) == {"b", "c"}
    assert answers(gateway, 90) == during
    backends[0].recover()
    wait_until(lambda: answers(gateway, 90) == before, "every caller to return")


def test_an_open_arm_stays_open_when_a_reload_changes_weights_and_order(gateway, stable, canary):
    gateway.start(halves(stable, canary))
    assert answers(gateway, 60).count("busy") == 4
    gateway.reload(split_between({"canary": ([canary], 9), "stable": ([stable], 1)}, STAYS_OPEN))
    assert answers(gateway, 20) == ["stable"] * 20


def test_arms_take_the_settings_of_a_named_breaker_but_count_apart(gateway, stable, canary):
    gateway.start(halves(stable, canary, 'breaker = "shared"')
                  + '[breakers.shared]\nmin_requests = 6\nwindow = "1m"\nopen_for = "5m"\n')
    assert Counter(answers(gateway, 80)) == {"busy": 6, "stable": 74}


def test_without_a_breaker_a_failing_arm_stays_in(gateway, stable, canary):
    gateway.start(mostly_canary(stable, canary, "breaker = false"))
    assert answers(gateway, 60).count("busy") > 50


def test_the_routes_breaker_ignores_a_failure_that_another_arm_could_have_served(gateway, stable, canary):
    gateway.start(mostly_canary(stable, canary))
    assert Counter(answers(gateway, 20)) == {"busy": 4, "stable": 16}


def test_when_every_arm_is_open_the_route_refuses_or_falls_back(gateway, stable, canary):
    stable.behaviour = BUSY
    gateway.start(halves(stable, canary))
    seen = answers(gateway, 20)
    assert seen[8:] == ["breaker_open"] * 12
    assert max(len(stable.requests), len(canary.requests)) == 4
    gateway.reload(halves(stable, canary, STAYS_OPEN + 'fallback = "spare"') + responder("spare"))
    assert answers(gateway, 1) == ["spare"]


def test_a_route_whose_arms_all_failed_recovers_with_one_of_them(gateway, stable, canary):
    stable.behaviour = BUSY
    gateway.start(halves(stable, canary, PROBES_SOON))
    wait_until(lambda: "breaker_open" in answers(gateway, 10), "the route to refuse")
    stable.recover()
    wait_until(lambda: answers(gateway, 20) == ["stable"] * 20, "the healed arm to serve everyone")


def test_the_routes_breaker_counts_a_failure_of_the_last_arm(gateway, stable, canary):
    gateway.start(split_between({"stable": ([stable], 0), "canary": ([canary], 1)}, 'breaker = "shared"')
                  + '[routes.sibling]\npath = "/sibling"\nservice = "stable"\nbreaker = "shared"\n'
                  + '[breakers.shared]\nmin_requests = 4\nwindow = "1m"\nopen_for = "5m"\n')
    assert answers(gateway, 6) == ["busy"] * 4 + ["breaker_open"] * 2
    assert gateway.get("/sibling").cause == "breaker_open"


def test_an_arm_of_weight_0_gets_no_retry(gateway, stable, refusing):
    gateway.start(split_between({"stable": ([stable], 0), "canary": ([refusing], 1)}, STAYS_OPEN))
    assert answers(gateway, 6) == ["connect_refused"] * 4 + ["breaker_open"] * 2


def test_a_post_that_a_dead_arm_never_got_goes_to_another(gateway, stable, refusing, protocol):
    stable.behaviour = echo
    gateway.start(mostly_canary(stable, refusing))
    body = bytes(range(256)) * 1000
    response = gateway.connect(protocol).request("POST", "/", body=body)
    assert response.body == body
    record = gateway.access.record_of(response)
    assert (record["arm"], record["service"], record["server"]) == ("stable", "stable", stable.address)


def test_a_post_that_a_failing_arm_got_goes_to_no_other(gateway, stable, canary):
    canary.behaviour = reset_connection
    gateway.start(halves(stable, canary, "breaker = false"))
    causes = Counter(gateway.request("POST", "/", body=b"data").cause for _ in range(30))
    assert causes == {None: len(stable.requests), "upstream_reset": len(canary.requests)}


@pytest.mark.parametrize("fault", [BUSY, reset_connection], ids=["status", "reset"])
def test_failures_that_another_arm_mends_still_take_the_canary_out(gateway, stable, canary, fault):
    canary.behaviour = fault
    gateway.start(mostly_canary(stable, canary, STAYS_OPEN + "retry.statuses = [503]"))
    assert answers(gateway, 20) == ["stable"] * 20
    assert len(canary.requests) == 4
    gateway.events.wait_for("breaker opened for all/canary")


def test_a_retry_stays_in_an_arm_that_has_another_server(gateway, stable, new_backend):
    first, second = new_backend("canary"), new_backend("canary")
    gateway.start(split_between({"stable": ([stable], 1), "canary": ([first, second], 1)}, STICKY))
    before = answers(gateway, 60)
    first.stop()
    assert answers(gateway, 60) == before


def test_a_retry_in_another_arm_speaks_that_arms_protocol_and_host(gateway, refusing, new_stream_backend):
    stream_backend = new_stream_backend("http2")
    config = mostly_canary(stream_backend, refusing, 'upstream_host = "server"')
    gateway.start(config.replace("[services.stable]\n", '[services.stable]\nprotocol = "http2"\n'))
    exchange = gateway.http1().begin("PUT", "/", body=b"data")
    call = stream_backend.next_call()
    assert (call.request.version, call.pseudo[":authority"]) == ("HTTP/2", stream_backend.address)
    call.respond(200, call.read_body())
    assert exchange.read_response().body == b"data"


def test_a_fallback_may_be_a_split(gateway, stable, refusing):
    gateway.start(split_between({"stable": ([stable], 1)})
                  + f'[routes.first]\npath = "/first"\nurl = "http://{refusing.address}"\nfallback = "all"\n')
    assert gateway.get("/first").text == "stable"
