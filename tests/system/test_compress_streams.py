"""Compressed bodies stream: nothing is held back, cut short unseen or piled up."""

import contextlib
import random
import zlib

import pytest

from support import websocket
from support.binary import SANITIZED
from support.codings import ENCODINGS, PROSE, SQUEEZED, TEXT, Decoder, accepting, compress, decoded
from support.configs import HELLO, proxy_to
from support.grpc_peers import GrpcServer, open_channel
from support.messages import Truncated
from support.resources import MIB, peak_resident_bytes, resident_bytes
from support.waiting import PATIENCE, in_background, let_time_pass, wait_until

EVENTS = [b"data: event %06d\n\n" % number for number in range(5)]
EVENT_STREAM = {"Content-Type": "text/event-stream"}
AT_ONCE = 128


def begin(client, origin, encoding, headers=TEXT):
    """Returns once the response's head has arrived, before any of its body is sent."""
    exchange = client.begin("GET", "/", accepting(encoding))
    call = origin.next_call()
    call.send_head(200, headers)
    exchange.read_head()
    return exchange, call


def read_decoded(exchange, decoder, count):
    data = b""
    while len(data) < count:
        piece = exchange.read_some()
        assert piece, f"the body ended after {data!r}"
        data += decoder.decode(piece)
    return data


def test_each_event_arrives_before_the_next_is_sent(gateway, origin, protocol):
    gateway.start(compress('types = ["text/event-stream"]') + origin.config(route=SQUEEZED))
    client = gateway.connect(protocol)
    for encoding in ENCODINGS:
        exchange, call = begin(client, origin, encoding, EVENT_STREAM)
        assert exchange.read_head().headers["content-encoding"] == encoding
        decoder = Decoder(encoding)
        for event in [*EVENTS, PROSE, b"."]:
            call.send(event)
            assert read_decoded(exchange, decoder, len(event)) == event
        call.finish([("x-checksum", "7")])
        response = exchange.read_response()
        assert decoder.decode(response.body) == b"" and decoder.has_ended()
        assert response.trailers["x-checksum"] == "7"


def test_an_event_stream_that_is_not_named_stays_plain_and_prompt(gateway, new_origin, protocol):
    origin = new_origin("http1")
    gateway.start(compress('types = ["text/*"]') + origin.config(route=SQUEEZED))
    exchange, call = begin(gateway.connect(protocol), origin, "gzip", EVENT_STREAM)
    for event in EVENTS:
        call.send(event)
        assert exchange.read_exactly(len(event)) == event


def test_a_body_of_known_length_streams_and_one_of_unknown_length_may_be_empty(gateway, origin, protocol):
    gateway.start(compress() + origin.config(route=SQUEEZED))
    client = gateway.connect(protocol)
    for encoding in ENCODINGS:
        exchange, call = begin(client, origin, encoding, {**TEXT, "Content-Length": str(len(PROSE))})
        decoder = Decoder(encoding)
        call.send(PROSE[:10])
        assert read_decoded(exchange, decoder, 10) == PROSE[:10]
        call.send(PROSE[10:])
        call.finish()
        assert decoder.decode(exchange.read_response().body) == PROSE[10:] and decoder.has_ended()

        exchange, call = begin(client, origin, encoding)
        call.finish()
        assert decoded(exchange.read_response()) == b""


def test_an_end_that_breaks_off_is_seen_at_the_other(gateway, origin, protocol):
    gateway.start(compress() + origin.config(route=SQUEEZED))
    exchange, call = begin(gateway.connect(protocol), origin, "gzip")
    decoder = Decoder("gzip")
    call.send(PROSE)
    read_decoded(exchange, decoder, len(PROSE))
    call.abort()
    with pytest.raises(Truncated):
        for piece in iter(exchange.read_some, b""):
            decoder.decode(piece)
    assert not decoder.has_ended()

    exchange, call = begin(gateway.connect(protocol), origin, "gzip")
    exchange.cancel()
    assert call.is_cancelled()


def test_grpc_passes_untouched(gateway):
    with contextlib.closing(GrpcServer()) as server:
        gateway.start(compress('types = ["application/*"]')
                      + proxy_to(server, service='protocol = "http2"', route=SQUEEZED
                                 + 'request_headers.set.accept-encoding = "gzip"'))
        with open_channel(gateway.http_port.address) as channel:
            echo = channel.unary_unary("/test.Probe/Echo")
            assert echo(PROSE, timeout=PATIENCE, metadata=[("accept-encoding", "gzip")]) == PROSE
    assert "encoding" not in gateway.access.wait_for(path="/test.Probe/Echo")


def test_a_websocket_passes_untouched(gateway, origin, protocol):
    gateway.start(compress() + origin.config(route=SQUEEZED))
    tunnel = websocket.offer(gateway.connect(protocol), headers={"accept-encoding": "gzip"})
    call = origin.next_call()
    websocket.accept(call, TEXT)
    assert "content-encoding" not in websocket.expect_accepted(tunnel).headers
    call.send(b"\x81\x02hi")
    assert tunnel.read_exactly(4) == b"\x81\x02hi"


def test_a_busy_worker_sends_further_responses_plain_until_a_place_is_free(gateway, admin, new_origin):
    origin = new_origin("http2")
    gateway.start(compress() + origin.config(route=SQUEEZED) + admin.table)
    clients = [gateway.h2c(), gateway.h2c()]
    streams = [begin(clients[number % 2], origin, "gzip") for number in range(AT_ONCE + 1)]
    encodings = [exchange.read_head().headers.get("content-encoding") for exchange, _ in streams]
    assert encodings == ["gzip"] * AT_ONCE + [None]
    admin.wait_for(1, "filter_requests_total", type="compress", outcome="busy")

    streams[0][0].cancel()
    streams[1][1].finish()
    streams[2][1].abort()
    gateway.access.wait_for_many(3)
    later = [begin(clients[0], origin, "br")[0].read_head() for _ in range(4)]
    assert [head.headers.get("content-encoding") for head in later] == ["br", "br", "br", None]


@pytest.mark.parametrize("encoding, protocol", [("zstd", "http1"), ("br", "http2"), ("gzip", "h2c")])
def test_a_client_that_stalls_pauses_the_backend(gateway, scripted, encoding, protocol):
    blocks, sent = 40, []
    gateway.start(compress() + proxy_to(scripted, route=SQUEEZED) + HELLO)
    client = gateway.connect(protocol)
    client.get("/hello")
    before = resident_bytes(gateway.process.pid)
    exchange = client.begin("GET", "/", accepting(encoding))
    peer = scripted.accept_request()
    peer.begin_chunked(200, TEXT)

    def write():
        noise, checksum = random.Random(1), 0
        for number in range(blocks):
            block = noise.randbytes(MIB)
            peer.send_chunk(block)
            checksum = zlib.crc32(block, checksum)
            sent.append(number)
        peer.end_chunks()
        return checksum

    def stands_still():
        count = len(sent)
        let_time_pass(0.3)
        return len(sent) == count

    writer = in_background(write)
    wait_until(stands_still, "the backend to be paused")
    assert len(sent) < blocks
    assert gateway.get("/hello").status == 200
    assert zlib.crc32(decoded(exchange.read_response())) == writer.result(PATIENCE)
    assert SANITIZED or peak_resident_bytes(gateway.process.pid) - before < 8 * MIB
