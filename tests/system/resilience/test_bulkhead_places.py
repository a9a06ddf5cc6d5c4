"""A request keeps its place in a bulkhead until the response's head, and gives it back however it ends."""

import pytest

from support.clients.held_requests import FULL, RequestHolder, assert_bulkhead_capacity, enqueue
from support.configs import proxy_to, responder
from support.servers.backend import answer

SHARED = '[defaults.routes]\nbulkhead = "one"\n[bulkheads.one]\nmax_concurrent = 1\nqueue = 1\n'
UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13",
           "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ=="}
AGREED = (b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
          b"Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n")

# What happens to a held request, the keys of its route, and the cause in its access record.
ENDINGS = {
    "answer": (lambda held: held.peer.respond(200), "", None),
    "failure status": (lambda held: held.peer.respond(503), "", "upstream_status"),
    "reset": (lambda held: held.peer.reset(), "retry.attempts = 1", "upstream_reset"),
    "garbage": (lambda held: held.peer.send(b"garbage\r\n\r\n"), "", "upstream_protocol"),
    "client leaves": (lambda held: held.exchange.cancel(), "", "client_closed"),
    "deadline": (lambda held: None, 'response_timeout = "500ms"', "response_timeout"),
    "attempt timeout": (lambda held: None, 'retry = { attempts = 1, attempt_timeout = "500ms" }',
                        "attempt_timeout"),
    "idle timeout": (lambda held: None, 'idle_timeout = "500ms"', "idle_timeout"),
    "canned fallback": (lambda held: held.peer.respond(503), 'fallback = "spare"', "upstream_status"),
}


@pytest.fixture
def holder(backend):
    return RequestHolder(backend)


def sharing(backend, server, route="", service=""):
    """Route `all` goes to `server`, and shares a bulkhead with a route for /count/** to `backend`."""
    return (proxy_to(server, route=route, service=service) + responder("spare", 'path = "/spare"')
            + f'[routes.count]\npath = "/count/**"\nurl = "{backend.url}"\n' + SHARED)


def assert_all_free(gateway, holder):
    assert_bulkhead_capacity(gateway, holder, 1, queued=1, target="/count/held")


@pytest.mark.parametrize("end, route, cause", ENDINGS.values(), ids=ENDINGS)
def test_the_place_passes_on_however_the_request_ends(gateway, backend, holder, protocol, end, route, cause):
    gateway.start(sharing(backend, backend, route))
    held = holder.hold(gateway, protocol=protocol)
    waiting = enqueue(gateway, "/count")
    end(held)
    assert waiting.read_response().text == "backend"
    assert gateway.access.wait_for(path="/held").get("cause") == cause
    assert_all_free(gateway, holder)


@pytest.mark.parametrize("cause", ["connect_refused", "connect_timeout", "upstream_tls", "breaker_open"])
def test_a_request_that_reaches_no_server_gives_its_place_back(
        gateway, backend, holder, refusing, unreachable, scripted, cause):
    gateway.start(sharing(backend, *{
        "connect_refused": [refusing],
        "connect_timeout": [unreachable, "", 'connect_timeout = "30ms"'],
        "upstream_tls": [scripted, "retry.attempts = 1", "tls.verify = false"],
        "breaker_open": [refusing, 'breaker = { min_requests = 1, open_for = "5m" }'],
    }[cause]))
    for _ in range(2):
        exchange = gateway.http1().begin("GET", "/")
        if cause == "upstream_tls":
            scripted.accept().send(b"this is not TLS\r\n")
        response = exchange.read_response()
    assert response.cause == cause
    assert_all_free(gateway, holder)


@pytest.mark.parametrize("rest, cause", [
    (b"", "client_timeout"), (b"zz\r\n", "bad_request"), (b"9\r\n123456789\r\n", "body_too_large")])
def test_a_bad_upload_gives_its_place_back(gateway, backend, holder, scripted, rest, cause):
    gateway.start(sharing(backend, scripted, 'max_body = "8B"') + '[limits]\nbody_timeout = "700ms"\n')
    client = gateway.http1()
    upload = client.begin_upload("POST", "/")
    upload.send(b"data")
    scripted.accept().read_head()
    client.send_raw(rest)
    assert upload.read_response().cause == cause
    assert_all_free(gateway, holder)


def test_a_response_that_streams_has_given_its_place_back_once(gateway, backend, holder):
    gateway.start(sharing(backend, backend))
    held = holder.hold(gateway)
    held.peer.begin_chunked()
    held.exchange.read_head()
    assert_all_free(gateway, holder)
    held.peer.reset()
    gateway.access.wait_for(path="/held")
    assert_all_free(gateway, holder)


def test_an_open_websocket_has_no_place(gateway, backend, holder):
    gateway.start(sharing(backend, backend))
    held = holder.take(gateway.http1().begin("GET", "/held", UPGRADE))
    held.peer.send(AGREED)
    assert held.exchange.read_head().status == 101
    assert_all_free(gateway, holder)


def test_an_interim_response_keeps_the_place(gateway, backend, holder):
    gateway.start(proxy_to(backend, route="bulkhead.max_concurrent = 1"))
    held = holder.hold(gateway)
    held.peer.send(b"HTTP/1.1 103 Early Hints\r\nLink: </style.css>\r\n\r\n")
    assert held.exchange.read_next_head().status == 103
    assert gateway.get("/").failure == FULL


@pytest.mark.parametrize("fail", [lambda peer: peer.reset(), lambda peer: peer.respond(503)],
                         ids=["reset", "status"])
def test_a_retry_keeps_the_place(gateway, backend, holder, fail):
    gateway.start(sharing(backend, backend, 'retry = { statuses = [503], backoff = { base = "50ms" } }'))
    first, waiting = holder.hold(gateway), enqueue(gateway, "/count")
    fail(first.peer)
    holder.take(first.exchange).finish()
    assert waiting.read_response().status == 200
    assert backend.targets == ["/held", "/held", "/count"]
    assert_all_free(gateway, holder)


def test_a_fallback_can_take_the_place_that_its_route_gave_back(gateway, backend, holder, new_backend):
    gateway.start(sharing(backend, new_backend("busy", answer(503, b"busy")), 'fallback = "count"'))
    assert gateway.get("/").text == "backend"
    assert_all_free(gateway, holder)
