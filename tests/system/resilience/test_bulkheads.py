"""A bulkhead bounds the requests that wait for a response's head.

GATEHOUSE_SEED picks another crowd than the usual one.
"""

import os
import random
import threading
from collections import Counter

import pytest

from support.clients.held_requests import FULL, RequestHolder, assert_bulkhead_capacity, enqueue
from support.configs import proxy_to, server_list
from support.servers.backend import answer
from support.waiting import TIMEOUT, in_background, let_time_pass, wait_until

SEED = os.environ.get("GATEHOUSE_SEED", "1")
TWO_WORKERS = "[gateway]\nworkers = 2\n"
ONE_SLOT = "bulkhead.max_concurrent = 1\n"


def routes(backend, **settings):
    tables = (f'[routes.{name}]\npath = "/{name}/**"\nservice = "app"\n{keys}\n'
              for name, keys in settings.items())
    return f"[services.app]\nservers = {server_list(backend)}\neject = false\n" + "".join(tables)


def room(backend, places, queue=0):
    return proxy_to(backend, route=f"bulkhead = {{ max_concurrent = {places}, queue = {queue} }}")


@pytest.fixture
def holder(backend):
    return RequestHolder(backend)


def test_one_request_too_many_is_refused_at_once(gateway, backend, holder, protocol):
    gateway.start(proxy_to(backend, route="bulkhead.max_concurrent = 2"))
    held = [holder.hold(gateway) for _ in range(2)]
    client = gateway.connect(protocol)
    response = client.get("/")
    assert response.failure == FULL
    assert "proxy-status" in response.headers
    record = gateway.access.record_of(response)
    assert (record["cause"], record["route"], record["server"]) == ("bulkhead_full", "all", None)
    assert len(backend.requests) == 2

    held[0].finish()
    assert client.get("/").text == "backend"


def test_by_default_there_are_a_hundred_places_and_no_queue(gateway, backend, holder):
    gateway.start(proxy_to(backend, route='bulkhead = "plain"') + "[bulkheads.plain]\n")
    assert_bulkhead_capacity(gateway, holder, 100)


def test_all_workers_share_the_places(gateway, backend, holder):
    gateway.start(room(backend, 3, queue=3) + TWO_WORKERS)
    for _ in range(2):
        assert_bulkhead_capacity(gateway, holder, 3, queued=3)


def test_a_named_bulkhead_is_shared_and_spares_other_routes(gateway, backend, holder):
    gateway.start(routes(backend, a='bulkhead = "legacy"', b='bulkhead = "legacy"', c='bulkhead = "c"', d="")
                  + "[bulkheads]\nlegacy.max_concurrent = 1\nc.max_concurrent = 1\n")
    holder.hold(gateway, "/a/held")
    assert [gateway.get(f"/{name}").status for name in "abcd"] == [503, 503, 200, 200]


def test_a_route_does_not_share_with_a_bulkhead_that_has_its_name(gateway, backend, holder):
    gateway.start(routes(backend, a=ONE_SLOT, b='bulkhead = "a"') + "[bulkheads.a]\nmax_concurrent = 1\n")
    holder.hold(gateway, "/a/held")
    assert gateway.get("/b").status == 200


def test_a_default_bulkhead_is_one_per_route_and_can_be_switched_off(gateway, backend, holder):
    gateway.start(routes(backend, a="", b="", c="bulkhead = false") + "[defaults.routes]\n" + ONE_SLOT)
    for name in "abcc":
        holder.hold(gateway, f"/{name}/held")
    assert [gateway.get(f"/{name}").status for name in "abc"] == [503, 503, 200]


def test_a_refused_request_falls_back_whatever_its_method(gateway, backend, holder, new_backend):
    spare = new_backend("spare")
    gateway.start(proxy_to(backend, route=ONE_SLOT + 'fallback = "spare"')
                  + f'[routes.spare]\nurl = "{spare.url}"\n')
    holder.hold(gateway)
    response = gateway.request("POST", "/", body=bytes(200_000))
    assert (response.text, spare.last_request.body) == ("spare", bytes(200_000))
    assert gateway.access.record_of(response)["cause"] == "bulkhead_full"


def test_a_fallback_has_its_own_bulkhead(gateway, backend, holder, refusing):
    gateway.start(proxy_to(refusing, route='fallback = "spare"')
                  + f'[routes.spare]\nurl = "{backend.url}"\n{ONE_SLOT}')
    held = holder.hold(gateway)
    assert gateway.get("/").failure == (502, "connect_refused")
    held.finish()
    assert gateway.get("/").text == "backend"


@pytest.mark.parametrize("setting, afterwards", [
    ("", None), (", count_rejections = true", "breaker_open")], ids=["default", "count_rejections"])
def test_rejections_open_the_breaker_only_if_it_counts_them(gateway, backend, holder, setting, afterwards):
    breaker = f'breaker = {{ min_requests = 4, window = "1m", open_for = "5m"{setting} }}'
    gateway.start(proxy_to(backend, route=ONE_SLOT + breaker))
    held = holder.hold(gateway)
    assert [gateway.get("/").failure for _ in range(4)] == [FULL] * 4
    held.finish()
    assert gateway.get("/").cause == afterwards


def test_a_probe_that_is_refused_lets_another_probe(gateway, backend):
    backend.behaviour = answer(503)
    holder = RequestHolder(backend)
    gateway.start(proxy_to(backend, route="""
        bulkhead = "one"
        breaker = { min_requests = 1, open_for = "100ms" }
    """) + """
        [routes.other]
        path = "/held"
        service = "app"
        bulkhead = "one"
        [bulkheads.one]
        max_concurrent = 1
    """)
    gateway.get("/")
    held = holder.hold(gateway)
    wait_until(lambda: gateway.get("/").failure == FULL, "a probe")
    backend.recover()
    held.finish()
    assert gateway.get("/").text == "backend"
    gateway.events.wait_for("breaker closed for", "all")


def test_places_and_queue_survive_a_reload(gateway, backend, holder):
    gateway.start(room(backend, 1, queue=1) + TWO_WORKERS)
    held, waiting = holder.hold(gateway), enqueue(gateway, "/")
    gateway.reload()
    assert gateway.get("/").failure == FULL
    held.finish()
    assert waiting.read_response().text == "backend"
    assert_bulkhead_capacity(gateway, holder, 1, queued=1)


def test_a_raised_limit_goes_to_those_in_the_queue_first(gateway, backend, holder):
    gateway.start(room(backend, 1, queue=1))
    first, waiting = holder.hold(gateway), enqueue(gateway, "/held")
    gateway.reload(room(backend, 2))
    second = holder.take(waiting)
    assert gateway.get("/").failure == FULL
    first.finish()
    second.finish()
    assert_bulkhead_capacity(gateway, holder, 2)


def test_a_lowered_limit_admits_nobody_until_it_is_met(gateway, backend, holder):
    gateway.start(room(backend, 3))
    held = [holder.hold(gateway) for _ in range(3)]
    gateway.reload(room(backend, 1))
    for one in held:
        assert gateway.get("/").failure == FULL
        one.finish()
    assert_bulkhead_capacity(gateway, holder, 1)


def test_a_removed_bulkhead_still_serves_its_queue(gateway, backend, holder):
    gateway.start(room(backend, 1, queue=1))
    held, waiting = holder.hold(gateway), enqueue(gateway, "/")
    gateway.reload(proxy_to(backend))
    assert gateway.get("/").text == "backend"
    held.finish()
    assert waiting.read_response().text == "backend"


class ConcurrencyCounter:
    """A behaviour that does as the target says, and notes how many patient requests it has at once."""

    def __init__(self):
        self.most = 0
        self._inside = 0
        self._lock = threading.Lock()

    def __call__(self, peer, request):
        _, route, fate, pause = request.target.split("/")
        patient = route != "hasty" and fate != "leave"
        with self._lock:
            self._inside += patient
            self.most = max(self.most, self._inside)
        let_time_pass(float(pause))
        with self._lock:
            self._inside -= patient
        if fate == "reset":
            peer.reset()
        else:
            peer.respond(503 if fate == "busy" else 200, request.body)


def send_random_requests(gateway, rng, protocol, count):
    outcomes = Counter()
    client = gateway.connect(protocol)
    for _ in range(count):
        route = rng.choice(["plain", "plain", "retrying", "hasty"])
        fate = rng.choice(["answer", "answer", "leave", "leave", "reset", "busy"])
        body = rng.randbytes(rng.choice([0, 10, 20_000]))
        exchange = client.begin("PUT", f"/{route}/{fate}/{rng.uniform(0, 0.01):.4f}", body=body)
        if fate == "leave":
            let_time_pass(rng.uniform(0, 0.015))
            client.sock.reset()
            client = gateway.connect(protocol)
            continue
        response = exchange.read_response()
        assert response.status != 200 or response.body == body
        outcomes[response.cause or response.status] += 1
        if response.headers.get("connection") == "close":
            client = gateway.connect(protocol)
    client.close()
    return outcomes


def test_a_crowd_never_exceeds_the_limit_and_leaks_no_place(gateway, backend):
    backend.behaviour = counter = ConcurrencyCounter()
    holder = RequestHolder(backend)
    gateway.start(
        routes(backend, plain="", hasty='response_timeout = "10ms"',
               retrying='retry = { statuses = [503], backoff.base = "1ms" }\nfallback = "plain"')
        + TWO_WORKERS + '[log]\nlevel = "debug"\n'
        + '[defaults.routes]\nbulkhead = "shared"\nbreaker = false\n'
        + "[bulkheads.shared]\nmax_concurrent = 3\nqueue = 5\n")

    def start_client(number):
        rng = random.Random(f"{SEED} {number}")
        return in_background(lambda: send_random_requests(gateway, rng, rng.choice(["http1", "h2c"]), 60))

    runs = [start_client(number) for number in range(12)]
    for served in range(20, 120, 20):
        wait_until(lambda: len(backend.requests) >= served or all(run.done() for run in runs), "progress")
        gateway.reload()
    outcomes = sum((run.result(10 * TIMEOUT) for run in runs), Counter())

    assert set(outcomes) <= {200, 503, "bulkhead_full", "upstream_reset", "response_timeout"}
    assert outcomes[200] and outcomes["bulkhead_full"]
    assert counter.most <= 3
    wait_until(lambda: gateway.buffers_and_exchanges(2) == [(0, 0)] * 2, "every exchange to go")
    assert_bulkhead_capacity(gateway, holder, 3, queued=5, target="/plain/held")
