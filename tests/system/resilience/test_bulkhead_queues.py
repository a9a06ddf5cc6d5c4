"""Requests wait in a bulkhead's queue, first come first served."""

import random
import signal

import pytest

from support.clients.held_requests import FULL, RequestHolder, assert_bulkhead_capacity, enqueue
from support.configs import proxy_to, responder
from support.servers.backend import echo
from support.waiting import TIMEOUT, Stopwatch, in_background, let_time_pass, wait_until

TWO_WORKERS = "[gateway]\nworkers = 2\n"


def one_place(backend, queue=1, other=""):
    """The route for /other/** shares the bulkhead, and has the further keys in `other`."""
    return (proxy_to(backend, route='bulkhead = "one"')
            + f'[routes.other]\npath = "/other/**"\nservice = "app"\nbulkhead = "one"\n{other}\n'
            + f"[bulkheads.one]\nmax_concurrent = 1\nqueue = {queue}\n")


@pytest.fixture
def holder(backend):
    backend.behaviour = echo
    return RequestHolder(backend)


def test_the_order_holds_across_workers_and_routes(gateway, backend, holder):
    gateway.start(one_place(backend, queue=8) + TWO_WORKERS)
    held = holder.hold(gateway)
    targets = [f"/{'first' if number % 3 else 'other'}/{number}" for number in range(8)]
    waiting = [enqueue(gateway, target) for target in targets]
    assert gateway.get("/").failure == FULL
    assert backend.targets == ["/held"]

    held.finish()
    assert [exchange.read_response().status for exchange in waiting] == [200] * 8
    assert backend.targets == ["/held", *targets]


def test_a_newcomer_joins_at_the_back(gateway, backend, holder):
    gateway.start(one_place(backend, queue=2))
    held = holder.hold(gateway)
    first, _ = enqueue(gateway, "/held/1"), enqueue(gateway, "/2")
    held.finish()
    last = enqueue(gateway, "/3")
    holder.take(first).finish()
    assert last.read_response().status == 200
    assert backend.targets == ["/held", "/held/1", "/2", "/3"]


@pytest.mark.parametrize("position", range(3))
def test_a_client_that_leaves_the_queue_makes_room_and_is_never_sent(
        gateway, backend, holder, protocol, position):
    gateway.start(one_place(backend, queue=3))
    held = holder.hold(gateway)
    waiting = {f"/{number}": enqueue(gateway, f"/{number}", protocol) for number in range(3)}
    waiting.pop(f"/{position}").cancel()
    gateway.access.wait_for(path=f"/{position}", status=499, cause="client_closed")
    waiting["/late"] = enqueue(gateway, "/late", protocol)

    held.finish()
    assert [exchange.read_response().status for exchange in waiting.values()] == [200] * 3
    assert backend.targets == ["/held", *waiting]
    assert_bulkhead_capacity(gateway, holder, 1, queued=3)


def test_a_deadline_that_ends_in_the_queue_gives_bulkhead_full(gateway, backend, holder, protocol):
    gateway.start(one_place(backend, other='response_timeout = "300ms"'))
    held = holder.hold(gateway)
    stopwatch = Stopwatch()
    assert gateway.connect(protocol).get("/other").failure == FULL
    assert stopwatch.seconds > 0.25
    held.finish()
    assert backend.targets == ["/held"]
    assert_bulkhead_capacity(gateway, holder, 1, queued=1)


def test_the_deadline_runs_in_the_queue_for_an_unfinished_upload_too(gateway, backend, holder, protocol):
    gateway.start(one_place(backend, other='response_timeout = "300ms"'))
    holder.hold(gateway)
    upload = gateway.connect(protocol).begin_upload("POST", "/other", {
        "Content-Length": "10", "Expect": "100-continue"})
    assert upload.read_response().failure == FULL


def test_a_deadline_that_ends_in_the_queue_falls_back(gateway, backend, holder):
    gateway.start(one_place(backend, other='response_timeout = "100ms"\nfallback = "spare"')
                  + responder("spare"))
    holder.hold(gateway)
    response = gateway.get("/other")
    assert (response.text, gateway.access.record_of(response)["cause"]) == ("spare", "bulkhead_full")


def test_time_in_the_queue_is_taken_from_the_deadline(gateway, backend, holder):
    gateway.start(one_place(backend, other='response_timeout = "2s"'))
    held, waiting = holder.hold(gateway), enqueue(gateway, "/other/held")
    let_time_pass(1)
    held.finish()
    response = waiting.read_response()
    assert response.failure == (504, "response_timeout")
    [attempt] = gateway.access.record_of(response)["attempts"]
    assert attempt["duration_ms"] < 1900


def test_time_in_the_queue_is_not_taken_from_the_attempt(gateway, backend, holder):
    gateway.start(one_place(backend, other='retry = { attempts = 1, attempt_timeout = "700ms" }'))
    held, waiting = holder.hold(gateway), enqueue(gateway, "/other")
    let_time_pass(1)
    held.finish()
    assert waiting.read_response().status == 200


def test_a_grpc_deadline_ends_the_wait(gateway, backend, holder):
    gateway.start(one_place(backend))
    held = holder.hold(gateway)
    response = gateway.h2c().request("POST", "/test.Probe/Call", {
        "content-type": "application/grpc", "grpc-timeout": "100m"}, b"\0\0\0\0\0")
    assert response.headers["grpc-status"] == "4"
    held.finish()
    assert_bulkhead_capacity(gateway, holder, 1, queued=1)


@pytest.mark.parametrize("size", [10, 3_000_000])
def test_an_upload_waits_in_the_queue_and_arrives_whole(gateway, backend, holder, protocol, size):
    def upload():
        exchange.send(body)
        exchange.finish()
        return exchange.read_response()

    gateway.start(one_place(backend))
    body = random.Random(1).randbytes(size)
    held = holder.hold(gateway)
    exchange = enqueue(gateway, "/upload", protocol, "POST", upload=True)
    response = in_background(upload)
    assert gateway.get("/").failure == FULL
    let_time_pass(0.1)
    held.finish()
    assert response.result(TIMEOUT).body == body


def test_an_upload_that_is_abandoned_in_the_queue_makes_room(gateway, backend, holder, protocol):
    gateway.start(one_place(backend))
    held = holder.hold(gateway)
    exchange = enqueue(gateway, "/upload", protocol, "POST", upload=True)
    exchange.send(b"half")
    exchange.cancel()
    gateway.access.wait_for(path="/upload", cause="client_closed")
    held.finish()
    assert_bulkhead_capacity(gateway, holder, 1, queued=1)
    assert "/upload" not in backend.targets


def test_a_client_that_waits_for_100_continue_in_the_queue_is_not_called_slow(gateway, backend, holder):
    gateway.start(one_place(backend) + '[limits]\nbody_timeout = "700ms"\n')
    held = holder.hold(gateway)
    client = gateway.http1()
    exchange = client.begin_upload("POST", "/upload", {"Content-Length": "4", "Expect": "100-continue"})
    let_time_pass(1)
    exchange.send(b"data")
    held.finish()
    assert exchange.read_response().body == b"data"


def test_a_queued_request_goes_to_a_server_that_is_in_when_its_turn_comes(gateway, new_backend):
    backends = [new_backend(name) for name in "ab"]
    holder = RequestHolder(*backends)
    gateway.start(proxy_to(*backends, service='eject = { after = 1, base = "5m", max = "5m" }',
                           route="bulkhead = { max_concurrent = 1, queue = 4 }\nretry.attempts = 1"))
    held = holder.hold(gateway)
    waiting = [enqueue(gateway, "/") for _ in range(4)]
    held.peer.reset()
    assert {exchange.read_response().text for exchange in waiting} == {"a", "b"} - {held.server}


def test_a_long_queue_of_requests_that_fail_at_once_is_emptied(gateway, backend, holder):
    (gateway.folder / "none.toml").write_text("servers = []\n")
    gateway.start(one_place(backend, queue=500) + '[services.none]\nfile = "none.toml"\n'
                  '[routes.none]\npath = "/none"\nservice = "none"\nbulkhead = "one"\n'
                  "[limits]\nmax_streams = 500\n")
    held, client = holder.hold(gateway), gateway.h2c()
    waiting = [client.begin("GET", "/none") for _ in range(500)]
    client.ping()
    held.finish()
    assert {exchange.read_response().cause for exchange in waiting} == {"no_servers"}
    assert gateway.get("/").status == 200


def test_a_drain_serves_the_queue(gateway, backend, holder):
    gateway.start(one_place(backend, queue=2) + TWO_WORKERS)
    held = holder.hold(gateway)
    waiting = [enqueue(gateway, "/") for _ in range(2)]
    gateway.signal(signal.SIGTERM)
    wait_until(lambda: not gateway.http_port.is_accepting(), "the drain to begin")
    held.finish()
    assert [exchange.read_response().status for exchange in waiting] == [200, 200]
    gateway.drop_clients()
    assert gateway.wait_for_exit() == 0


def test_a_drain_that_times_out_ends_the_queue_cleanly(gateway, backend, holder):
    gateway.start(one_place(backend, queue=4) + TWO_WORKERS + 'drain_timeout = "100ms"\n')
    holder.hold(gateway)
    for _ in range(4):
        enqueue(gateway, "/held")
    gateway.signal(signal.SIGTERM)
    assert gateway.wait_for_exit() == 0
    records = gateway.access.wait_for_many(5, path="/held")
    assert [record["cause"] for record in records] == ["shutting_down"] * 5
