"""Crowds of clients that send or read too slowly take bounded memory, and are let go in the end."""

import contextlib

import pytest

from support.clients.background_client import BackgroundClient
from support.configs import HELLO, proxy_to
from support.protocol.http1 import format_head
from support.protocol.http2_frames import (
    DATA, DEFAULT_WINDOW, END_STREAM, GOAWAY, HEADERS, MAX_WINDOW, RST_STREAM, WINDOW_UPDATE, FrameClient,
    field_block, frame, number_frame, request, request_block)
from support.resources import MIB
from support.waiting import wait_until

SLOW_CLIENTS = 50
DOWNLOADS = 10
DOWNLOAD_MIB = 64
UNFINISHED_BLOCK = frame(HEADERS, END_STREAM, 1, request_block("GET", "/") + field_block([("x", "v" * 8000)]))


def send_download(peer, request):
    peer.send(format_head("HTTP/1.1 200 OK", {"Content-Length": str(DOWNLOAD_MIB * MIB)}))
    block = bytes(MIB)
    for _ in range(DOWNLOAD_MIB):
        peer.send(block)


def large_answer(gateway):
    (gateway.folder / "large.txt").write_bytes(b"x" * MIB)
    return '[routes.large]\npath = "/large"\nrespond = { status = 200, file = "large.txt" }\n'


def sending(sock, data):
    sock.send(data)
    return sock


SLOW_HEADS = {
    "http1": lambda gateway: sending(gateway.open_socket(), b"GET / HTTP/1.1\r\nX: " + b"v" * 8000),
    "handshake": lambda gateway: sending(gateway.open_socket(gateway.https_port), b"\x16\3\1\x20\0\1"),
    "http2-preface": lambda gateway: sending(gateway.open_socket(), b"PRI * HTTP/2.0\r\n"),
    "http2-frame": lambda gateway: sending(FrameClient(gateway).sock, UNFINISHED_BLOCK[:-1]),
    "http2-block": lambda gateway: sending(FrameClient(gateway).sock, UNFINISHED_BLOCK),
}


@pytest.mark.parametrize("kind", SLOW_HEADS)
def test_a_crowd_of_unfinished_heads_is_closed(gateway, scripted, kind):
    gateway.start(proxy_to(scripted) + HELLO + '[limits]\nhead_timeout = "700ms"\n')
    with BackgroundClient(gateway) as background_client:
        crowd = [SLOW_HEADS[kind](gateway) for _ in range(SLOW_CLIENTS)]
        background_client.wait_until_served()
        for sock in crowd:
            sock.read_until_closed()
    assert not scripted.has_waiting_connection()


def test_an_unfinished_http2_head_is_timed_beside_an_open_stream(gateway, scripted):
    gateway.start(proxy_to(scripted) + HELLO + '[limits]\nhead_timeout = "500ms"\n')
    client = FrameClient(gateway)
    with BackgroundClient(gateway):
        client.send(request(1, "GET", "/"))
        peer = scripted.accept_request()
        client.send(frame(HEADERS, END_STREAM, 3, request_block("GET", "/")))
        client.read_until_closed()
        assert peer.is_dropped()


def test_a_crowd_of_stalled_uploads_gets_408_and_blames_no_server(gateway, backend, protocol):
    gateway.start(proxy_to(backend) + HELLO + '[limits]\nbody_timeout = "500ms"\n')
    with BackgroundClient(gateway) as background_client:
        uploads = []
        for _ in range(30):
            uploads.append(gateway.connect(protocol).begin_upload("PUT", "/", {"Content-Length": str(MIB)}))
            uploads[-1].send(bytes(20_000))
        background_client.wait_until_served()
        assert {upload.read_response().failure for upload in uploads} == {(408, "client_timeout")}
        wait_until(lambda: backend.open_connections == 0, "the backend calls to be cancelled")
    assert backend.requests == []
    assert gateway.get("/").text == "backend"


def stall_http1(gateway):
    for _ in range(DOWNLOADS):
        gateway.https1().begin("GET", "/")


def stall_http2(stream_window, connection_window):
    def stall(gateway):
        client = FrameClient(gateway, stream_window)
        if connection_window > DEFAULT_WINDOW:
            client.send(number_frame(WINDOW_UPDATE, 0, connection_window - DEFAULT_WINDOW))
        client.send(b"".join(request(2 * n + 1, "GET", "/") for n in range(DOWNLOADS)))

    return stall


STALLS = {
    "http1-socket": stall_http1,
    "http2-socket": stall_http2(MAX_WINDOW, MAX_WINDOW),
    "http2-stream-window": stall_http2(0, MAX_WINDOW),
    "http2-connection-window": stall_http2(MAX_WINDOW, DEFAULT_WINDOW),
}


@pytest.mark.parametrize("kind", STALLS)
def test_stalled_downloads_are_given_up_and_blamed_on_the_client(gateway, backend, kind):
    backend.behaviour = send_download
    gateway.start(proxy_to(backend, route='idle_timeout = "500ms"') + HELLO)
    with BackgroundClient(gateway):
        STALLS[kind](gateway)
        records = gateway.access.wait_for_many(DOWNLOADS, route="all")
        wait_until(lambda: backend.open_connections == 0, "the backend calls to be cancelled")
    assert {record.get("cause") for record in records} == {"client_timeout"}


def test_local_answers_behind_a_shut_window_are_not_copied_and_are_given_up(gateway):
    gateway.start(HELLO + large_answer(gateway) + """
        [defaults.routes]
        idle_timeout = "700ms"
        [limits]
        body_timeout = "700ms"
        keep_alive_timeout = "700ms"
    """)
    with BackgroundClient(gateway):
        client = FrameClient(gateway, stream_window=0)
        client.send(b"".join(request(2 * n + 1, "GET", "/large") for n in range(SLOW_CLIENTS)))
        client.read_until_closed()
    assert len(client.streams_with(HEADERS)) == SLOW_CLIENTS
    assert client.streams_with(RST_STREAM) or client.streams_with(GOAWAY)
    assert not client.streams_with(DATA)


def test_a_window_that_opens_late_gets_the_whole_body(gateway, backend):
    gateway.start(proxy_to(backend) + HELLO)
    client = FrameClient(gateway, stream_window=0)
    with BackgroundClient(gateway) as background_client:
        client.send(request(1, "GET", "/"))
        assert client.read_until(lambda got: got.kind == HEADERS)
        background_client.wait_until_served()
        client.send(number_frame(WINDOW_UPDATE, 1, 100))
        assert client.read_until(lambda got: got.kind == DATA and got.flags & END_STREAM)
    assert b"".join(got.payload for got in client.received if got.kind == DATA) == b"backend"


def test_a_pipeline_whose_answers_are_never_read_is_paused(gateway):
    gateway.start(HELLO + large_answer(gateway))
    client = gateway.http1()
    with BackgroundClient(gateway) as background_client:
        client.sock.socket.settimeout(0.3)
        with contextlib.suppress(TimeoutError):
            client.send_raw(b"GET /large HTTP/1.1\r\nHost: a\r\n\r\n" * 1_000_000)
        gateway.access.wait_for(route="large")
        background_client.wait_until_served()
    assert len(gateway.access.records(route="large")) < SLOW_CLIENTS
