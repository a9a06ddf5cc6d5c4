"""The clocks that run while the gateway waits for a backend."""

import pytest

from support.configs import HELLO, proxy_to
from support.protocol.messages import Truncated
from support.servers.backend import stay_silent
from support.waiting import Stopwatch, let_time_pass


def test_a_silent_backend_gets_504_at_the_deadline_and_no_retry(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted, route='response_timeout = "500ms"'))
    stopwatch = Stopwatch()
    exchange = gateway.connect(protocol).begin("GET", "/")
    peer = scripted.accept_request()
    assert exchange.read_response().failure == (504, "response_timeout")
    assert stopwatch.seconds > 0.4
    assert peer.is_dropped()
    assert not scripted.has_waiting_connection()


def test_a_connect_that_hangs_gets_504(gateway, unreachable):
    gateway.start(proxy_to(unreachable, service='connect_timeout = "100ms"'))
    assert gateway.get("/").failure == (504, "connect_timeout")


def test_the_deadline_ends_a_connect_that_has_longer(gateway, unreachable):
    gateway.start(proxy_to(unreachable, service='connect_timeout = "1m"', route='response_timeout = "300ms"'))
    assert gateway.get("/").failure == (504, "response_timeout")


def test_the_deadline_spans_all_attempts(gateway, backend):
    def reset_slowly(peer, request):
        let_time_pass(0.4)
        peer.reset()

    backend.behaviour = reset_slowly
    gateway.start(proxy_to(backend, route='response_timeout = "1s"\nretry.attempts = 5'))
    assert gateway.get("/").failure == (504, "response_timeout")
    assert len(backend.requests) <= 3


def test_an_unfinished_response_head_does_not_stop_the_deadline(gateway, scripted):
    gateway.start(proxy_to(scripted, route='response_timeout = "500ms"'))
    exchange = gateway.http1().begin("GET", "/")
    scripted.accept_request().send(b"HTTP/1.1 200 OK\r\nContent-")
    assert exchange.read_response().failure == (504, "response_timeout")


def test_the_deadline_stands_still_while_the_client_is_slow(gateway, backend, protocol):
    gateway.start(proxy_to(backend, route='response_timeout = "700ms"'))
    exchange = gateway.connect(protocol).begin_upload("POST", "/")
    exchange.send(b"slow")
    let_time_pass(1.2)
    exchange.finish()
    assert exchange.read_response().status == 200


def test_the_deadline_runs_again_once_the_upload_ends(gateway, backend, protocol):
    backend.behaviour = stay_silent
    gateway.start(proxy_to(backend, route='response_timeout = "300ms"'))
    exchange = gateway.connect(protocol).begin_upload("POST", "/")
    exchange.send(b"slow")
    let_time_pass(0.1)
    exchange.finish()
    assert exchange.read_response().failure == (504, "response_timeout")


def test_a_steady_stream_outlasts_both_timeouts(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted, route='response_timeout = "700ms"\nidle_timeout = "1s"'))
    exchange = gateway.connect(protocol).begin("GET", "/")
    peer = scripted.accept_request()
    peer.begin_chunked()
    for _ in range(16):
        peer.send_chunk(b"x")
        let_time_pass(0.1)
    peer.end_chunks()
    assert exchange.read_response().body == b"x" * 16


def test_a_stream_that_stalls_is_cut_off(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted, route='idle_timeout = "700ms"'))
    exchange = gateway.connect(protocol).begin("GET", "/")
    peer = scripted.accept_request()
    peer.begin_chunked()
    head = exchange.read_head()

    with pytest.raises(Truncated):
        exchange.read_some()
    assert peer.is_dropped()
    assert gateway.access.record_of(head)["cause"] == "idle_timeout"


def test_the_idle_timeout_remains_when_the_deadline_is_off(gateway, backend):
    backend.behaviour = stay_silent
    gateway.start(proxy_to(backend, route='response_timeout = false\nidle_timeout = "300ms"'))
    assert gateway.get("/").failure == (504, "idle_timeout")


def test_a_dead_backend_does_not_stall_other_routes(gateway, unreachable):
    gateway.start(proxy_to(unreachable, service='connect_timeout = "1m"') + HELLO)
    waiting = [gateway.http1() for _ in range(20)]
    for client in waiting:
        client.begin("GET", "/")
    assert gateway.get("/hello").status == 200
    assert not any(client.sock.has_input() for client in waiting)
