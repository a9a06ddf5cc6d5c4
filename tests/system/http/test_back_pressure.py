"""A reader that stalls pauses the writer, so a transfer of any size takes bounded memory."""

import random
import zlib

import pytest

from support.binary import SANITIZED
from support.configs import HELLO, proxy_to
from support.protocol.http1 import format_head
from support.resources import MIB, peak_resident_bytes, resident_bytes
from support.waiting import TIMEOUT, in_background, let_time_pass, wait_until

BLOCKS = 256
SIZE = BLOCKS * MIB
ALLOWED_GROWTH = 8 * MIB


class Writer:
    """Sends SIZE bytes from another thread, as fast as they are taken."""

    def __init__(self, send, finish=lambda: None):
        self.sent = 0
        self._checksum = in_background(lambda: self._write(send, finish))

    def _write(self, send, finish):
        filler, checksum = random.Random(1).randbytes(MIB - 4), 0
        for number in range(BLOCKS):
            block = number.to_bytes(4, "big") + filler
            send(block)
            checksum = zlib.crc32(block, checksum)
            self.sent += len(block)
        finish()
        return checksum

    def wait_until_paused(self):
        def stands_still():
            before = self.sent
            let_time_pass(0.3)
            return self.sent == before

        wait_until(stands_still, "the writer to be paused")

    def summary(self):
        return SIZE, self._checksum.result(TIMEOUT)


def summary_of(pieces):
    size = checksum = 0
    for piece in pieces:
        size, checksum = size + len(piece), zlib.crc32(piece, checksum)
    return size, checksum


@pytest.fixture
def client(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted) + HELLO)
    warmed_up = gateway.connect(protocol)
    warmed_up.get("/hello")
    return warmed_up


def assert_memory_stayed_bounded(gateway, resident_before):
    if not SANITIZED:
        assert peak_resident_bytes(gateway.process.pid) - resident_before < ALLOWED_GROWTH


def test_a_download_waits_for_the_client(gateway, scripted, client):
    resident_before = resident_bytes(gateway.process.pid)
    exchange = client.begin("GET", "/")
    peer = scripted.accept_request()
    peer.send(format_head("HTTP/1.1 200 OK", {"Content-Length": str(SIZE)}))
    writer = Writer(peer.send)

    writer.wait_until_paused()
    assert writer.sent < SIZE // 2
    assert gateway.get("/hello").status == 200

    assert summary_of(iter(exchange.read_some, b"")) == writer.summary()
    assert_memory_stayed_bounded(gateway, resident_before)


def test_an_upload_waits_for_the_backend(gateway, scripted, client):
    resident_before = resident_bytes(gateway.process.pid)
    exchange = client.begin_upload("PUT", "/")
    writer = Writer(exchange.send, exchange.finish)
    peer = scripted.accept()
    request = peer.read_head()

    writer.wait_until_paused()
    assert writer.sent < SIZE // 2
    assert gateway.get("/hello").status == 200

    assert summary_of(peer.body_pieces(request)) == writer.summary()
    peer.respond(201)
    assert exchange.read_response().status == 201
    assert_memory_stayed_bounded(gateway, resident_before)
