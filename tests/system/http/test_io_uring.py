"""Workers use io_uring where they can and epoll elsewhere, and clients see no difference."""

import contextlib
import shlex
import sys
from pathlib import Path

import pytest

from support import sandbox
from support.configs import HELLO, proxy_to
from support.protocol.messages import Truncated

GET = b"GET /hello HTTP/1.1\r\nHost: a\r\n\r\n"


def ring_count(gateway):
    links = []
    for descriptor in Path(f"/proc/{gateway.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.append(str(descriptor.readlink()))
    return links.count("anon_inode:[io_uring]")


def test_the_log_says_which_is_in_use(gateway):
    gateway.start(HELLO + "[gateway]\nworkers = 2\n")
    line = gateway.events.wait_for_line("the workers use ")
    assert ring_count(gateway) == (4 if line.endswith("the workers use io_uring") else 0)


def test_it_can_be_turned_off_but_not_by_a_reload(gateway):
    gateway.start(HELLO + "[gateway]\nio_uring = false\n")
    gateway.events.wait_for('the workers use epoll, since "io_uring" is false')
    assert ring_count(gateway) == 0
    assert not gateway.try_reload(HELLO)
    gateway.events.wait_for_line('changing "io_uring" needs a restart or an upgrade')
    assert gateway.is_serving("/hello")


@pytest.mark.parametrize("call", sandbox.SYSTEM_CALLS)
def test_a_sandbox_that_refuses_it_gets_epoll(gateway, backend, tmp_path, call):
    command = shlex.join([sys.executable, "-P", sandbox.__file__, call, str(gateway.binary)])
    gateway.binary = tmp_path / "sandboxed"
    gateway.binary.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    gateway.binary.chmod(0o755)
    gateway.start(proxy_to(backend))
    gateway.events.wait_for("the workers use epoll, since io_uring")
    assert ring_count(gateway) == 0
    assert gateway.is_serving("/", "backend")


def test_more_clients_than_there_are_buffers_may_speak_at_once(gateway):
    gateway.start(HELLO)
    clients = [gateway.http1() for _ in range(400)]
    for _ in range(5):
        with gateway.frozen():
            for client in clients:
                client.send_raw(GET[:-2] + b"X-Padding: " + b"x" * 20_000 + b"\r\n\r\n")
        assert {client.read_response().status for client in clients} == {200}


def test_a_request_is_not_left_waiting_behind_connections_that_end(gateway, scripted):
    """Each ending wakes a receive that then completes nothing."""
    gateway.start(HELLO + proxy_to(scripted))
    leavers = [gateway.http1() for _ in range(400)]
    exchange = gateway.http1().begin("GET", "/")
    peer = scripted.accept_request()
    with gateway.frozen():
        for client in leavers:
            client.send_raw(GET[:-2] + b"Connection: close\r\n\r\n")
    assert {client.read_response().status for client in leavers} == {200}
    peer.respond(200, b"in time")
    assert exchange.read_exactly(7) == b"in time"


def test_a_connection_goes_from_small_messages_to_bulk_and_back(gateway, scripted):
    gateway.start(proxy_to(scripted))
    client, peer = gateway.http1(), None
    for size in [10] * 5 + [8000, 8192, 40_000, 10, 100_000] + [3000] * 30:
        body = bytes(place % 251 for place in range(size))
        client.send_raw(GET)
        peer = peer or scripted.accept()
        peer.read_request()
        peer.respond(200, body)
        assert client.read_response().body == body


def test_a_small_message_leaves_in_a_turn_that_ends_with_bulk(gateway, scripted):
    gateway.start(proxy_to(scripted))
    streams = []
    for size in (10, 50_000):
        exchange = gateway.http1().begin("GET", "/")
        peer = scripted.accept_request()
        peer.send(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
        streams.append((exchange, peer, bytes(size)))
    for _ in range(5):
        with gateway.frozen():
            for _, peer, piece in streams:
                peer.send(piece)
        for exchange, _, piece in streams:
            assert exchange.read_exactly(len(piece)) == piece


def test_what_an_idle_backend_has_said_does_not_answer_a_large_request(gateway, scripted):
    gateway.start(proxy_to(scripted) + '[log]\nlevel = "debug"\n')
    client = gateway.http1()
    upload = b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 40000\r\n\r\n" + bytes(40_000)
    client.send_raw(upload)
    idle = scripted.accept_request()
    idle.respond(200, bytes(100_000))
    client.read_response()
    gateway.buffers_and_exchanges()
    with gateway.frozen():
        client.send_raw(upload)
        idle.respond(200, b"stray")
    scripted.accept_request().respond(200, b"its own")
    assert client.read_response().text == "its own"


@pytest.mark.parametrize("ending", ["close", "reset"])
def test_an_end_that_arrives_with_the_last_bytes_is_noticed(gateway, scripted, ending):
    gateway.start(proxy_to(scripted))
    exchange = gateway.http1().begin("GET", "/")
    peer = scripted.accept_request()
    peer.begin_chunked()
    peer.send_chunk(b"first")
    exchange.read_exactly(5)
    with gateway.frozen():
        peer.send_chunk(b"last")
        getattr(peer, ending)()
    assert exchange.read_exactly(4) == b"last"
    with pytest.raises(Truncated):
        exchange.read_exactly(1)
    assert gateway.access.wait_for(path="/")["cause"] == "upstream_reset"
