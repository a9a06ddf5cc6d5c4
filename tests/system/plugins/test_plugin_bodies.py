"""Hooks read and replace whole bodies, or transform them as they stream."""

import gzip
import random

import pytest

from support.configs import proxy_to
from support.protocol import websocket
from support.protocol.messages import Truncated
from support.puppet import (FILTERED, HANDLED, INVALID, PLUGIN_FAILED, TOO_LARGE, TWO_WORKERS, ask,
                            on_each_worker, puppet, script)
from support.resources import MIB
from support.servers.backend import answer, echo
from support.waiting import let_time_pass

LARGE = random.Random(1).randbytes(300_000)
BODY_TOO_LARGE = (413, "body_too_large")
PLACEMENTS = {"on its worker": puppet(), "on one of two workers": puppet("instances = 1") + TWO_WORKERS}
STREAMING = puppet(file="streaming")


@pytest.fixture(params=PLACEMENTS.values(), ids=PLACEMENTS)
def clients(request, gateway, backend, protocol):
    backend.behaviour = echo
    gateway.start(request.param + proxy_to(backend, route=FILTERED))
    return on_each_worker(gateway, protocol)


def upload(client, headers, *pieces):
    """Of unknown length."""
    exchange = client.begin_upload("POST", "/", headers)
    for piece in pieces:
        exchange.send(piece)
    exchange.finish()
    return exchange.read_response()


def test_a_body_that_was_read_is_still_passed_on(clients, backend):
    steps = script(f"body_size {len(LARGE)}; set_header x-size @",
                   response=f"body_size {len(LARGE)}; set_header x-size @")
    for client in clients:
        for response in (client.request("POST", "/", steps, LARGE),
                         upload(client, steps, LARGE[:9], LARGE[9:])):
            assert response.body == LARGE
            assert response.headers["x-size"] == backend.last_request.headers["x-size"] == str(len(LARGE))
        assert client.get("/", steps).headers["x-size"] == "0"


def test_a_body_can_be_replaced_whether_it_was_read_or_not(clients, backend):
    for client in clients:
        for steps, body in (("body 99; body 99; set_body @", b"old|old"), ("set_body other", b"other"),
                            ("set_body -", b""), ("set_body first; set_body last", b"last")):
            assert client.request("POST", "/", script(response=steps), b"old").body == body
        assert client.request("POST", "/", script("body 99; body 99; set_body @"), b"old").text == "old|old"
        assert client.request("POST", "/", script("set_body given")).text == "given"
        assert client.request("POST", "/", script("set_body other"), b"old").text == "other"


def test_a_hook_cannot_read_a_body_that_it_has_replaced(gateway):
    gateway.start(puppet() + HANDLED)
    assert ask(gateway, "set_body new; try body 9") == INVALID


def test_a_request_body_over_the_limit_gets_413(gateway, control, clients, backend):
    sized, unsized = clients
    assert sized.request("POST", "/", script("body 4"), b"12345").failure == BODY_TOO_LARGE
    assert upload(unsized, script("body 4"), b"123", b"45").failure == BODY_TOO_LARGE
    assert backend.requests == []
    control.wait_until_all_ended(2)


def test_a_hook_may_let_a_body_that_is_too_large_pass_unread(clients):
    for client in clients:
        steps = "try body 1000; set_header x-result @"
        response = upload(client, script(steps, response=steps), LARGE[:600], LARGE[600:])
        assert (response.headers["x-result"], response.body) == (TOO_LARGE, LARGE)


def test_a_response_body_over_the_limit_is_the_plugins_failure(clients):
    for client in clients:
        assert client.request("POST", "/", script(response="body 4"), b"12345").failure == PLUGIN_FAILED


def test_no_limit_goes_beyond_64_mib(gateway):
    gateway.start(puppet(request=f"body {1024 * MIB}") + HANDLED)
    exchange = gateway.http1().begin_upload("POST", "/", {"Content-Length": str(64 * MIB + 1)})
    assert exchange.read_response().failure == BODY_TOO_LARGE


def test_the_routes_max_body_holds_for_a_hook(gateway, protocol):
    gateway.start(puppet(request="body 99; respond 200 @") + HANDLED + 'max_body = "4B"\n')
    assert upload(gateway.connect(protocol), {}, b"123", b"45").failure == BODY_TOO_LARGE


def test_two_filters_read_one_body(gateway, backend):
    backend.behaviour = echo
    steps = "body 99; say {0}; set_body @"
    gateway.start("".join(puppet(name=name, request=steps.format(name), response=steps.format(name))
                          for name in "ab") + proxy_to(backend, route='filters = ["a", "b"]'))
    assert gateway.request("POST", "/", body=b"body").text == "body|a|b|b|a"


def test_a_client_that_expects_100_is_asked_for_the_body(gateway, protocol):
    gateway.start(puppet(request="body 99; respond 200 @") + HANDLED)
    exchange = gateway.connect(protocol).begin_upload("POST", "/", {"Expect": "100-continue"})
    assert exchange.read_next_head().status == 100
    exchange.send(b"asked for")
    exchange.finish()
    assert exchange.read_response().text == "asked for"


def test_waiting_for_a_body_does_not_count_against_the_timeout(gateway, protocol):
    gateway.start(puppet(timeout="500ms", request="log reading; body 99; respond 200 @") + HANDLED)
    exchange = gateway.connect(protocol).begin_upload("POST", "/")
    gateway.events.wait_for("reading")
    let_time_pass(0.7)
    exchange.send(b"late")
    exchange.finish()
    assert exchange.read_response().text == "late"


def test_a_client_that_never_sends_its_body_gets_408(gateway, control, protocol):
    gateway.start(puppet(request="body 99") + HANDLED + '[limits]\nbody_timeout = "100ms"\n')
    exchange = gateway.connect(protocol).begin_upload("POST", "/")
    assert exchange.read_response().failure == (408, "client_timeout")
    control.wait_until_all_ended(1)


def test_a_response_that_breaks_while_a_hook_reads_it_is_a_failure(gateway, control, scripted, protocol):
    gateway.start(puppet(response="log reading; body 99") + proxy_to(scripted, route=FILTERED))
    exchange = gateway.connect(protocol).begin("POST", "/")
    peer = scripted.accept_request()
    peer.begin_chunked()
    peer.send_chunk(b"half")
    gateway.events.wait_for("reading")
    peer.reset()
    assert exchange.read_response().failure == (502, "upstream_reset")
    control.wait_until_all_ended(1)


def test_bodies_wait_while_a_hook_is_parked(gateway, backend, protocol):
    backend.behaviour = echo
    gateway.start(puppet(request="sleep 20", response="sleep 20") + proxy_to(backend, route=FILTERED))
    assert gateway.connect(protocol).request("POST", "/", body=LARGE * 8).body == LARGE * 8


def test_a_body_is_as_sent(gateway, backend):
    packed = gzip.compress(bytes(1000))
    backend.behaviour = answer(200, packed, {"Content-Encoding": "gzip"})
    gateway.start(puppet(response="body 999; set_body @") + proxy_to(backend, route=FILTERED))
    assert gateway.get("/").body == packed


def test_the_body_of_gatehouses_own_response_can_be_read_and_streamed(gateway):
    gateway.start(STREAMING + f'[routes.all]\npath = "/"\nrespond = {{ body = "own" }}\n{FILTERED}')
    assert gateway.get("/", script(response="body 9; body 9; set_body @")).text == "own|own"
    assert gateway.get("/", script(response="stream_body")).text == "OWN[3]"


def test_chunk_hooks_hold_nothing_back(gateway, stream_backend, protocol):
    gateway.start(STREAMING + stream_backend.config(route=FILTERED))
    steps = script("stream_body", response="stream_body")
    exchange = gateway.connect(protocol).begin_upload("POST", "/", steps)
    exchange.send(b"one")
    call = stream_backend.next_call()
    assert call.read_exactly(3) == b"ONE"
    exchange.send(b"--")
    exchange.send(b"two")
    exchange.finish()
    assert call.read_body() == b"TWO[8]"

    call.send_head()
    call.send(b"back")
    assert exchange.read_exactly(4) == b"BACK"
    call.finish([("x-checksum", "7")])
    response = exchange.read_response()
    assert (response.body, response.trailers["x-checksum"]) == (b"[4]", "7")


def test_a_streamed_body_may_change_its_length(gateway, backend, protocol):
    backend.behaviour = echo
    gateway.start(STREAMING + proxy_to(backend, route=FILTERED))
    client, body = gateway.connect(protocol), b"ab-" * 200_000
    for steps in (script("stream_body"), script(response="stream_body")):
        assert client.request("POST", "/", steps, body).body == b"AB" * 200_000 + b"[600000]"
    assert client.request("POST", "/", body=b"not asked!").text == "not asked!"
    assert client.request("HEAD", "/", script(response="stream_body")).status == 200
    assert client.request("POST", "/", script("body 9; stream_body"), b"read").text == "READ[4]"


def test_chunks_pass_through_each_filter_in_turn(gateway, backend):
    backend.behaviour = echo
    gateway.start("".join(puppet(name=name, file="streaming", request="stream_body", response="stream_body")
                          for name in "ab") + proxy_to(backend, route='filters = ["a", "b"]'))
    assert gateway.request("POST", "/", body=b"x").text == "X[1][4][7][10]"


@pytest.mark.parametrize("chunk", [b"!", b"~"], ids=["throws", "parks"])
def test_a_chunk_hooks_failure_ends_its_request_even_under_continue(gateway, control, stream_backend,
                                                                    protocol,
                                                                    chunk):
    gateway.start(puppet('on_failure = "continue"', file="streaming") + stream_backend.config(route=FILTERED))
    exchange = gateway.connect(protocol).begin_upload("POST", "/", script("stream_body"))
    exchange.send(b"fine")
    call = stream_backend.next_call()
    exchange.send(chunk)
    assert exchange.read_response().failure == PLUGIN_FAILED
    with pytest.raises(Truncated):
        call.read_body()

    exchange = gateway.connect(protocol).begin("GET", "/", script(response="stream_body"))
    call = stream_backend.next_call()
    call.send_head()
    call.send(b"fine")
    assert exchange.read_exactly(4) == b"FINE"
    call.send(chunk)
    with pytest.raises(Truncated):
        exchange.read_response()
    gateway.access.wait_for_many(2, cause="plugin_failed")
    control.wait_until_all_ended(2)


def test_a_websocket_passes_filters_and_has_no_body(gateway, control, stream_backend, protocol):
    gateway.start(STREAMING + stream_backend.config(route=FILTERED))
    steps = "body_size 9; set_header x-size @; try stream_body"
    tunnel = websocket.offer(gateway.connect(protocol), "/", script(steps, response=steps))
    call = stream_backend.next_call()
    websocket.accept(call)
    assert websocket.expect_accepted(tunnel).headers["x-size"] == call.request.headers["x-size"] == "0"
    tunnel.send(b"up!")
    assert call.read_exactly(3) == b"up!"
    call.send(b"down!")
    assert tunnel.read_exactly(5) == b"down!"
    tunnel.cancel()
    control.wait_until_all_ended(1)


@pytest.mark.parametrize("steps, expected", [("body 99", b"------z"), ("stream_body", b"Z[7]")])
def test_a_response_that_a_hook_holds_or_drops_is_not_idle(gateway, stream_backend, steps, expected):
    gateway.start(STREAMING + stream_backend.config(route=FILTERED + 'idle_timeout = "1500ms"'))
    exchange = gateway.http1().begin("GET", "/", script(response=steps))
    call = stream_backend.next_call()
    call.send_head()
    for _ in range(6):
        call.send(b"-")
        let_time_pass(0.3)
    call.send(b"z")
    call.finish()
    assert exchange.read_response().body == expected


def test_a_fallbacks_hook_streams_a_body_that_has_all_come_and_its_length_is_sent(gateway, backend, scripted):
    gateway.start(STREAMING + proxy_to(scripted, route='fallback = "spare"')
                  + f'[routes.spare]\nurl = "{backend.url}"\n{FILTERED}')
    exchange = gateway.http1().begin("PUT", "/", script("stream_body") | {"Expect": "100-continue"}, b"hello")
    failing = scripted.accept()
    assert failing.read_request().body == b"hello"
    failing.respond(503)
    assert exchange.read_response().status == 200
    assert backend.last_request.body == b"HELLO[5]"
    assert backend.last_request.headers["content-length"] == "8"
    assert "expect" not in backend.last_request.headers
