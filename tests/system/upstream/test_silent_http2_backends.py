"""When a caller leaves a backend connection that has said nothing, SETTINGS ask whether it is alive."""

from support.configs import proxy_to
from support.protocol.http2_frames import (
    ACK, END_HEADERS, END_STREAM, HEADERS, PREFACE, SETTINGS, field_block, frame, read_frame)
from support.waiting import let_time_pass

CONNECT_TIMEOUT = 2
SERVICE = f'protocol = "http2"\nconnect_timeout = "{CONNECT_TIMEOUT}s"\npool.idle_timeout = "5m"'


def skip_to(peer, kind):
    """The next frame of this kind that is no acknowledgement."""
    while True:
        got = read_frame(peer)
        if got.kind == kind and (got.kind, got.flags) != (SETTINGS, ACK):
            return got


def answer(peer, exchange):
    stream = skip_to(peer, HEADERS).stream
    peer.send(frame(HEADERS, END_HEADERS | END_STREAM, stream, field_block([(":status", "200")])))
    assert exchange.read_response().status == 200


def serve_on_a_new_connection(gateway, scripted):
    exchange = gateway.http1().begin("GET", "/")
    peer = scripted.accept()
    assert peer.read_exactly(len(PREFACE)) == PREFACE
    peer.send(frame(SETTINGS) + frame(SETTINGS, ACK))
    answer(peer, exchange)
    return peer


def probed_connection(gateway, scripted):
    gateway.start(proxy_to(scripted, service=SERVICE))
    peer = serve_on_a_new_connection(gateway, scripted)
    exchange = gateway.http2().begin("GET", "/")
    skip_to(peer, HEADERS)
    exchange.cancel()
    assert skip_to(peer, SETTINGS).payload == b""
    return peer


def test_a_connection_that_ignores_the_probe_is_replaced(gateway, scripted):
    assert probed_connection(gateway, scripted).is_dropped()
    serve_on_a_new_connection(gateway, scripted)


def test_a_connection_that_answers_the_probe_is_kept(gateway, scripted):
    peer = probed_connection(gateway, scripted)
    peer.send(frame(SETTINGS, ACK))
    let_time_pass(CONNECT_TIMEOUT + 0.3)
    answer(peer, gateway.http1().begin("GET", "/"))
    assert not scripted.has_waiting_connection()
