"""A request is sent again only when that is safe."""

import random

import pytest

from support.configs import proxy_to
from support.protocol.in_transit import bytes_in_the_kernel, stop_arrivals
from support.servers.backend import answer, echo, reset_connection
from support.waiting import wait_until


def fail_once_then(behaviour):
    """One behaviour for several backends: whichever is asked first resets."""
    remaining = [reset_connection]
    return lambda peer, request: (remaining.pop() if remaining else behaviour)(peer, request)


@pytest.fixture
def pair(new_backend):
    flaky = fail_once_then(echo)
    return new_backend("a", flaky), new_backend("b", flaky)


def requests_at(backends):
    return sorted(len(backend.requests) for backend in backends)


def warm_connection(gateway, scripted):
    exchange = gateway.http1().begin("GET", "/warm")
    peer = scripted.accept_request()
    peer.respond(200)
    exchange.read_response()
    return peer


def test_a_request_that_was_never_sent_is_retried_whatever_it_is(gateway, backend, refusing, protocol):
    backend.behaviour = echo
    gateway.start(proxy_to(refusing, backend))
    body = random.Random(1).randbytes(300_000)
    for _ in range(4):
        assert gateway.connect(protocol).request("POST", "/", body=body).body == body
    assert len(backend.requests) == 4


def test_a_connect_timeout_moves_on_to_the_next_server(gateway, backend, unreachable):
    gateway.start(proxy_to(unreachable, backend, service='connect_timeout = "300ms"'))
    assert [gateway.request("POST", "/", body=b"data").status for _ in range(2)] == [200, 200]
    gateway.events.wait_for("connect_timeout", unreachable.address)


@pytest.mark.parametrize("method", ["GET", "OPTIONS", "PUT", "DELETE"])
def test_an_idempotent_request_is_retried_on_another_server(gateway, pair, method):
    gateway.start(proxy_to(*pair))
    assert gateway.request(method, "/", body=b"data").body == b"data"
    assert requests_at(pair) == [1, 1]


@pytest.mark.parametrize("method", ["POST", "PATCH", "LOCK"])
def test_a_request_that_may_have_had_an_effect_is_not_retried(gateway, pair, method):
    gateway.start(proxy_to(*pair))
    assert gateway.request(method, "/").failure == (502, "upstream_reset")
    assert requests_at(pair) == [0, 1]


def test_a_route_may_allow_a_post_to_be_replayed(gateway, pair, protocol):
    gateway.start(proxy_to(*pair, route="retry.non_idempotent = true"))
    body = random.Random(1).randbytes(5 * 1024)
    assert gateway.connect(protocol).request("POST", "/", body=body).body == body
    assert [backend.last_request.body for backend in pair] == [body, body]


@pytest.mark.parametrize("setting, size, status", [
    ("", 64 * 1024, 200), ("", 64 * 1024 + 1, 502),
    ('retry.replay_buffer = "1KiB"', 1025, 502), ('retry.replay_buffer = "1MiB"', 500_000, 200)])
def test_only_a_body_within_the_replay_buffer_is_replayed(gateway, pair, setting, size, status):
    gateway.start(proxy_to(*pair, route=setting))
    assert gateway.request("PUT", "/", body=bytes(size)).status == status
    assert requests_at(pair) == ([1, 1] if status == 200 else [0, 1])


def test_a_retry_in_mid_upload_replays_the_start_and_streams_the_rest(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted))
    exchange = gateway.connect(protocol).begin_upload("PUT", "/", {"Content-Length": "10"})
    exchange.send(b"start")
    first = scripted.accept()
    first.read_head()
    first.read_exactly(5)
    first.reset()

    second = scripted.accept()
    exchange.send(b"-rest")
    exchange.finish()
    assert second.read_request().body == b"start-rest"
    second.respond(200)
    assert exchange.read_response().status == 200


def test_a_get_that_meets_a_stale_connection_is_resent_on_a_new_one(gateway, scripted):
    gateway.start(proxy_to(scripted))
    stale = warm_connection(gateway, scripted)
    exchange = gateway.http1().begin("GET", "/")
    stale.read_request()
    stale.close()
    scripted.accept_request().respond(200, b"fresh")
    assert exchange.read_response().text == "fresh"


def test_a_post_that_meets_a_stale_connection_is_not_resent(gateway, scripted):
    gateway.start(proxy_to(scripted))
    stale = warm_connection(gateway, scripted)
    exchange = gateway.http1().begin("POST", "/", body=b"data")
    stale.read_request()
    stale.close()
    assert exchange.read_response().failure == (502, "upstream_reset")
    assert not scripted.has_waiting_connection()


def close_across(peer, send):
    """The backend closes after the gateway has passed on what `send` sends, and before that arrives."""
    wait_until(lambda: bytes_in_the_kernel(peer) == 0, "everything so far to be acknowledged")
    stop_arrivals(peer)
    result = send()
    wait_until(lambda: bytes_in_the_kernel(peer) > 0, "the gateway to send")
    peer.half_close()
    return result


def test_a_post_that_crosses_the_close_of_a_pooled_connection_is_resent(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted, route="retry.attempts = 1"))
    client = gateway.connect(protocol)
    stale = warm_connection(gateway, scripted)
    exchange = close_across(stale, lambda: client.begin("POST", "/", body=b"data"))
    fresh = scripted.accept()
    fresh.respond(201, fresh.read_request().body)
    response = exchange.read_response()
    assert (response.status, response.text) == (201, "data")


def test_a_post_is_not_resent_when_only_its_body_crosses_the_close(gateway, scripted):
    gateway.start(proxy_to(scripted))
    stale = warm_connection(gateway, scripted)
    exchange = gateway.http1().begin_upload("POST", "/", {"Content-Length": "4"})
    stale.read_head()
    close_across(stale, lambda: exchange.send(b"data"))
    assert exchange.read_response().failure == (502, "upstream_reset")
    assert not scripted.has_waiting_connection()


@pytest.mark.parametrize("setting, attempts", [("", 3), ("retry.attempts = 1", 1), ("retry.attempts = 5", 5)])
def test_attempts_counts_the_first(gateway, backend, setting, attempts):
    backend.behaviour = reset_connection
    gateway.start(proxy_to(backend, route=setting))
    assert gateway.get("/").failure == (502, "upstream_reset")
    assert len(backend.requests) == attempts


def test_attempts_also_bounds_requests_that_were_never_sent(gateway, refusing):
    gateway.start(proxy_to(refusing, route="retry.attempts = 2"))
    assert len(gateway.access.record_of(gateway.get("/"))["attempts"]) == 2


def test_an_error_status_is_passed_on_and_not_retried(gateway, backend):
    backend.behaviour = answer(503, b"busy")
    gateway.start(proxy_to(backend))
    response = gateway.get("/")
    assert (response.status, response.text) == (503, "busy")
    assert len(backend.requests) == 1


def test_a_retry_is_edited_once_like_the_first_attempt(gateway, backend):
    backend.behaviour = fail_once_then(echo)
    gateway.start(proxy_to(backend, route="""
        strip_prefix = 1
        request_headers.add.x-a = "1"
        query.add.v = "2"
    """))
    gateway.get("/api/orders")
    assert backend.targets == ["/orders?v=2"] * 2
    for seen in backend.requests:
        assert (seen.headers["x-a"], seen.headers["x-forwarded-for"]) == ("1", "127.0.0.1")
