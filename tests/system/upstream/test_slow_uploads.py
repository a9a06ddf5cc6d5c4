"""An upload that trickles gives up its backend connection when the pool is full. One that moves does not."""

import pytest

from support.configs import proxy_to
from support.protocol import websocket
from support.servers.backend import echo
from support.waiting import Stopwatch, let_time_pass, wait_until

# Seconds for which any upload may hold a connection.
GRACE = 1


@pytest.fixture
def stream_backend(gateway, new_stream_backend):
    """Behind a started gateway that may open one connection to it."""
    created = new_stream_backend("http1")
    gateway.start(created.config("pool.max_connections = 1"))
    return created


def assert_no_room_is_made(gateway):
    let_time_pass(GRACE + 0.2)
    assert gateway.get("/").failure == (503, "pool_full")


def test_one_trickling_upload_makes_room_for_a_newcomer(gateway, backend, protocol):
    backend.behaviour = echo
    service = "pool.max_connections = 2\neject = { after = 1, max_percent = 100 }"
    gateway.start(proxy_to(backend, service=service,
                           route='breaker = { min_requests = 1, error_percent = 1, open_for = "5m" }'))
    held = Stopwatch()
    uploads = {path: gateway.connect(protocol).begin_upload("POST", path) for path in ("/a", "/b")}
    wait_until(lambda: backend.connection_count == 2, "the pool to fill")

    def trickle_and_try():
        for upload in uploads.values():
            upload.send(b"x")
        response = gateway.get("/")
        assert response.failure in [(200, None), (503, "pool_full")]
        return response.status == 200

    wait_until(trickle_and_try, "a newcomer to be served")
    assert held.seconds > GRACE
    evicted = uploads.pop(gateway.access.wait_for(cause="client_timeout")["path"])
    assert evicted.read_response().failure == (408, "client_timeout")

    [spared] = uploads.values()
    spared.finish()
    assert spared.read_response().status == 200
    assert gateway.get("/").status == 200
    assert not gateway.events.matching("ejected")


def test_a_quick_upload_keeps_its_connection(gateway, stream_backend, protocol):
    upload = gateway.connect(protocol).begin_upload("POST", "/")
    call = stream_backend.next_call()
    for _ in range(10):  # In all, what 4 KiB/s comes to in 80 s.
        upload.send(bytes(32 * 1024))
        call.read_exactly(32 * 1024)
    assert_no_room_is_made(gateway)
    upload.finish()
    call.respond(201, call.read_body())
    assert upload.read_response().status == 201


def test_a_small_upload_that_awaits_its_answer_keeps_its_connection(gateway, stream_backend, protocol):
    upload = gateway.connect(protocol).begin("POST", "/", body=b"order")
    call = stream_backend.next_call()
    assert call.read_body() == b"order"
    assert_no_room_is_made(gateway)
    call.respond(201)
    assert upload.read_response().status == 201


def test_a_quiet_websocket_keeps_its_connection_and_takes_no_place(gateway, stream_backend, protocol):
    tunnel = websocket.offer(gateway.connect(protocol))
    call = stream_backend.next_call()
    websocket.accept(call)
    websocket.expect_accepted(tunnel)
    let_time_pass(GRACE + 0.2)
    newcomer = gateway.http1().begin("GET", "/")
    stream_backend.next_call().respond(200)
    assert newcomer.read_response().status == 200
    tunnel.send(b"still here")
    assert call.read_exactly(10) == b"still here"
