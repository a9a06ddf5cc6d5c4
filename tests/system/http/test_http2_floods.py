"""An HTTP/2 client that makes work and gets nothing done is sent away. A busy one is not."""

import pytest

from support.clients.background_client import BackgroundClient
from support.clients.http2_client import CANCEL
from support.configs import HELLO, proxy_to
from support.protocol.http2_frames import (
    ACK, CONTINUATION, DATA, END_HEADERS, END_STREAM, ENHANCE_YOUR_CALM, GOAWAY, HEADERS, MAX_WINDOW, PING,
    PRIORITY, RST_STREAM, SETTINGS, STREAM_CLOSED, WINDOW_UPDATE, FrameClient, field_block, frame,
    number_frame, request, request_block)
from support.servers.backend import echo, stay_silent
from support.waiting import Stopwatch, let_time_pass, wait_until

BUDGET = 4000
FLOOD = 5 * BUDGET
CUTS, CUTS_EACH_SECOND = 600, 100
# Few enough that neither max_streams nor the queue of answers is what stops a flood.
BATCH = 50
ONE_PING = frame(PING, payload=bytes(8))
UNASSIGNED_TYPE = 0xBB

# HPACK: a field of 4,000 bytes that enters the dynamic table, and the one byte that repeats it.
LARGE_FIELD = b"\x40\x03x-a\x7f\xa1\x1e" + b"v" * 4000
LARGE_FIELD_AGAIN = b"\xbe"

# Each takes a stream ID that has not been used. Stream 1 is an open upload, and stream 3 is closed.
FLOODS = {
    "ping": lambda new: ONE_PING,
    "ping-ack": lambda new: frame(PING, ACK, payload=bytes(8)),
    "settings": lambda new: frame(SETTINGS),
    "window-update": lambda new: number_frame(WINDOW_UPDATE, 0, 1),
    "priority": lambda new: frame(PRIORITY, 0, new, bytes(5)),
    "unknown-type": lambda new: frame(UNASSIGNED_TYPE),
    "empty-data": lambda new: frame(DATA, 0, 1),
    "padding-only-data": lambda new: frame(DATA, 8, 1, b"\0"),
    "reset-of-a-closed-stream": lambda new: number_frame(RST_STREAM, 3, CANCEL),
    "rapid-reset": lambda new: request(new, "GET", "/") + number_frame(RST_STREAM, new, CANCEL),
    "rapid-reset-of-local-answers":
        lambda new: request(new, "GET", "/hello") + number_frame(RST_STREAM, new, CANCEL),
    "reset-provoked-by-a-window":
        lambda new: request(new, "GET", "/") + number_frame(WINDOW_UPDATE, new, MAX_WINDOW),
    "reset-provoked-by-a-field": lambda new: request(new, "GET", "/", field_block([("X-Upper", "1")])),
}


@pytest.fixture
def client(gateway, scripted):
    """Requests for any path but /hello get no answer."""
    gateway.start(proxy_to(scripted) + HELLO + '[log]\naccess = "off"\n')
    return FrameClient(gateway)


def survives(client, make_frames, count, first_stream=5):
    """Reads the answers between batches, as a client would that wants to stay connected."""
    streams = range(first_stream, first_stream + 2 * count, 2)
    return all(client.send_and_catch_up(b"".join(map(make_frames, streams[start:start + BATCH])))
               for start in range(0, count, BATCH))


def is_answered(client, stream):
    client.send(request(stream, "GET", "/hello"))
    return client.read_until(lambda got: (got.kind, got.stream, got.payload) == (DATA, stream, b"hello"))


@pytest.mark.parametrize("kind", FLOODS)
def test_a_flood_is_sent_away(gateway, client, kind):
    client.send(request(1, "POST", "/"))
    assert is_answered(client, 3)
    with BackgroundClient(gateway):
        assert not survives(client, FLOODS[kind], FLOOD)
    assert client.goaway_codes == [ENHANCE_YOUR_CALM]


@pytest.mark.parametrize("data_frames", [0, 1, 4])
def test_data_before_each_reset_buys_no_more_resets(client, data_frames):
    def cut_upload(new):
        return (request(new, "POST", "/") + frame(DATA, 0, new, b"x") * data_frames
                + number_frame(RST_STREAM, new, CANCEL))

    flooding = Stopwatch()
    assert not survives(client, cut_upload, FLOOD, first_stream=1)
    assert client.goaway_codes == [ENHANCE_YOUR_CALM]
    [goaway] = [got for got in client.received if got.kind == GOAWAY]
    streams_taken = (int.from_bytes(goaway.payload[:4], "big") + 1) // 2
    assert CUTS <= streams_taken <= CUTS + CUTS_EACH_SECOND * flooding.seconds + BATCH


def test_data_on_a_closed_stream_ends_the_connection_at_once(client):
    assert is_answered(client, 1)
    assert not survives(client, lambda new: frame(DATA, 0, 1), 1)
    assert client.goaway_codes == [STREAM_CLOSED]


@pytest.mark.parametrize("kind", ["ping", "settings", "rapid-reset"])
def test_a_flood_that_never_reads_is_sent_away(gateway, client, kind):
    with BackgroundClient(gateway) as background_client:
        client.send(b"".join(map(FLOODS[kind], range(1, 2 * FLOOD, 2))))
        background_client.wait_until_served()
        client.read_until_closed()
    assert client.goaway_codes == [ENHANCE_YOUR_CALM]


def test_rapid_resets_that_come_in_one_read_take_bounded_memory(gateway, scripted):
    """epoll reads more at once than io_uring does."""
    gateway.start(proxy_to(scripted) + HELLO + '[log]\naccess = "off"\n[gateway]\nio_uring = false\n')
    client = FrameClient(gateway)
    with BackgroundClient(gateway):
        with gateway.frozen():
            client.send(b"".join(map(FLOODS["rapid-reset"], range(1, 2000, 2))))
        client.read_until_closed()
    assert client.goaway_codes == [ENHANCE_YOUR_CALM]


@pytest.mark.parametrize("payload, count", [(b"", FLOOD), (field_block([("x-a", "v" * 16_000)]), 1000)],
                         ids=["empty", "full"])
def test_endless_continuation_is_sent_away(gateway, scripted, client, payload, count):
    with BackgroundClient(gateway):
        client.send(frame(HEADERS, END_STREAM, 1, request_block("GET", "/"))
                    + frame(CONTINUATION, 0, 1, payload) * count)
        client.read_until_closed()
    assert client.goaway_codes == [ENHANCE_YOUR_CALM]
    assert not scripted.has_waiting_connection()


@pytest.mark.parametrize("place", ["head", "trailers"])
def test_a_small_block_that_expands_to_megabytes_is_sent_away(gateway, client, place):
    fields = LARGE_FIELD + LARGE_FIELD_AGAIN * 10_000
    with BackgroundClient(gateway):
        assert not client.send_and_catch_up(
            request(1, "GET", "/", fields) if place == "head"
            else request(1, "POST", "/") + frame(HEADERS, END_HEADERS | END_STREAM, 1, fields))
    assert client.goaway_codes == [ENHANCE_YOUR_CALM]


def test_oversized_heads_are_refused_singly_until_there_are_too_many(gateway, scripted, client):
    oversized = LARGE_FIELD + LARGE_FIELD_AGAIN * 100
    with BackgroundClient(gateway):
        assert client.send_and_catch_up(request(1, "GET", "/", oversized))
        assert is_answered(client, 3)
        assert not all(client.send_and_catch_up(request(stream, "GET", "/", oversized))
                       for stream in range(5, 405, 2))
    assert client.goaway_codes == [ENHANCE_YOUR_CALM]
    assert len(client.streams_with(HEADERS)) > 30
    assert not scripted.has_waiting_connection()


def test_sending_a_client_away_cancels_its_backend_calls_and_blames_no_server(gateway, backend):
    backend.behaviour = stay_silent
    gateway.start(proxy_to(backend) + HELLO)
    client = FrameClient(gateway)
    with BackgroundClient(gateway):
        client.send(b"".join(request(stream, "GET", "/") for stream in range(1, 61, 2)))
        backend.wait_for_requests(30)
        assert not survives(client, FLOODS["ping"], FLOOD)
        wait_until(lambda: backend.open_connections == 0, "the backend calls to be cancelled")
    backend.recover()
    assert gateway.get("/").text == "backend"


def test_a_burst_within_the_budget_is_allowed_and_time_refills_it(client):
    assert survives(client, FLOODS["ping"], BUDGET - 300)
    let_time_pass(1.5)
    assert survives(client, FLOODS["ping"], 600)
    assert is_answered(client, 1)


def test_requests_earn_the_pings_and_window_updates_that_go_with_them(client):
    def busy(new):
        return request(new, "GET", "/hello") + ONE_PING + number_frame(WINDOW_UPDATE, 0, len("hello"))

    assert survives(client, busy, BUDGET, first_stream=1)
    assert is_answered(client, 2 * BUDGET + 1)
    assert len(client.streams_with(DATA)) == BUDGET + 1


def test_a_client_may_keep_cancelling_half_of_its_requests(client):
    def alternating(new):
        cancel = number_frame(RST_STREAM, new, CANCEL) if new % 4 == 1 else b""
        return request(new, "GET", "/hello") + cancel

    assert survives(client, alternating, BUDGET, first_stream=1)
    assert is_answered(client, 2 * BUDGET + 1)


def test_an_upload_in_tiny_frames_is_not_a_flood(gateway, backend):
    backend.behaviour = echo
    gateway.start(proxy_to(backend) + HELLO)
    client = FrameClient(gateway)
    with BackgroundClient(gateway):
        client.send(request(1, "POST", "/") + frame(DATA, 0, 1, b"x") * FLOOD + frame(DATA, END_STREAM, 1))
        assert client.read_until(lambda got: got.kind == DATA and got.flags & END_STREAM)
    assert backend.last_request.body == b"x" * FLOOD


def test_a_head_in_many_continuation_frames_is_not_a_flood(client):
    pieces = [frame(CONTINUATION, 0, 1, bytes([byte])) for byte in request_block("GET", "/hello")]
    client.send(frame(HEADERS, END_STREAM, 1) + b"".join(pieces) + frame(CONTINUATION, END_HEADERS, 1))
    assert client.read_until(lambda got: (got.kind, got.payload) == (DATA, b"hello"))
