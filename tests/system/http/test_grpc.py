"""gRPC between a real client and a real server."""

import contextlib
import queue
import random

import grpc
import pytest

from support.configs import proxy_to
from support.servers.grpc_peers import DETAILS, GrpcServer, open_channel
from support.waiting import TIMEOUT, let_time_pass

HTTP2 = 'protocol = "http2"\n'
EAGER_BREAKER = 'breaker = { min_requests = 3, error_percent = 50, open_for = "1m" }\n'


@pytest.fixture
def server():
    with contextlib.closing(GrpcServer()) as created:
        yield created


@pytest.fixture
def start(gateway, server, authority):
    """Starts the gateway in front of the server, and returns a channel to it."""
    with contextlib.ExitStack() as stack:
        def start_gateway(route="", extra=""):
            gateway.start(proxy_to(server, service=HTTP2, route=route) + extra)
            return stack.enter_context(open_channel(gateway.https_port.address, authority.root))

        yield start_gateway


def unary(channel, name, message=b""):
    return channel.unary_unary(f"/test.Probe/{name}")(message, timeout=TIMEOUT)


def stream(channel, name, message, timeout=TIMEOUT):
    return channel.unary_stream(f"/test.Probe/{name}")(message, timeout=timeout)


def converse(channel):
    outbox = queue.Queue()
    return outbox, channel.stream_stream("/test.Probe/Shout")(iter(outbox.get, None), timeout=TIMEOUT)


def error_of(action, *arguments):
    with pytest.raises(grpc.RpcError) as raised:
        action(*arguments)
    return raised.value


@pytest.mark.parametrize("secure", [False, True], ids=["plain", "tls"])
def test_a_unary_call_keeps_its_message_and_metadata(gateway, authority, secure):
    metadata = [("probe_name", "a b"), ("probe-bin", b"\x00\xff"), ("probe_name", "again")]
    message = random.Random(1).randbytes(2_000_000)
    with contextlib.closing(GrpcServer(authority.localhost if secure else None)) as server:
        gateway.start(proxy_to(server, service=HTTP2 + (f'tls.ca = "{authority.root}"' if secure else "")))
        front = (gateway.https_port.address, authority.root) if secure else (gateway.http_port.address,)
        with open_channel(*front) as channel:
            reply, call = channel.unary_unary("/test.Probe/Echo").with_call(message, TIMEOUT, metadata)
    assert reply == message
    assert [item for item in call.initial_metadata() if item.key.startswith("probe")] == metadata
    assert list(call.trailing_metadata()) == metadata
    record = gateway.access.wait_for(path="/test.Probe/Echo")
    assert (record["status"], record["grpc_status"], record.get("cause")) == (200, 0, None)


def test_a_server_streams(start):
    words = [b"%d" % number for number in range(500)]
    assert list(stream(start(), "Split", b" ".join(words))) == words


def test_a_client_streams(start):
    pieces = [random.Random(number).randbytes(number * 500) for number in range(50)]
    assert start().stream_unary("/test.Probe/Join")(iter(pieces), timeout=TIMEOUT) == b"".join(pieces)


def test_both_stream_in_turn_across_a_reload_and_a_pause_beyond_the_body_timeout(gateway, start):
    outbox, replies = converse(start(extra='[limits]\nbody_timeout = "100ms"\n'))
    for between in (gateway.reload, lambda: let_time_pass(0.4), lambda: None):
        outbox.put(b"word")
        assert next(replies) == b"WORD"
        between()
    outbox.put(None)
    assert (list(replies), replies.code()) == ([], grpc.StatusCode.OK)


def test_messages_arrive_before_the_status_that_fails_the_call(gateway, start):
    replies = stream(start(), "SplitAndFail", b"one two three")
    assert [next(replies) for _ in range(3)] == [b"one", b"two", b"three"]
    error = error_of(next, replies)
    assert (error.code(), error.details()) == (grpc.StatusCode.FAILED_PRECONDITION, "100% refusé")
    assert gateway.access.wait_for(path="/test.Probe/SplitAndFail")["grpc_status"] == 9


def test_an_immediate_failure_keeps_its_details(gateway, start):
    error = error_of(unary, start(), "Fail", b"NOT_FOUND")
    assert (error.code(), error.details()) == (grpc.StatusCode.NOT_FOUND, "100% refusé")
    assert dict(error.trailing_metadata())["details-bin"] == DETAILS
    assert gateway.access.wait_for(path="/test.Probe/Fail")["grpc_status"] == 5


def test_the_deadline_reaches_the_server(start):
    # The client rounds the timeout up as it encodes it.
    assert 0 < float(unary(start(), "TimeLeft")) <= TIMEOUT + 1


def test_cancelling_reaches_the_server_and_spares_the_channel(gateway, server, start):
    channel = start()
    replies = stream(channel, "Hang", b"first", timeout=None)
    assert next(replies) == b"first"
    replies.cancel()
    assert server.hanging.get(timeout=TIMEOUT).wait(TIMEOUT)
    assert gateway.access.wait_for(path="/test.Probe/Hang")["cause"] == "client_closed"
    assert unary(channel, "Echo", b"still here") == b"still here"


def test_a_server_that_stops_in_mid_stream_is_unavailable(server, start):
    replies = stream(start(), "Hang", b"first")
    assert next(replies) == b"first"
    server.close()
    assert error_of(next, replies).code() == grpc.StatusCode.UNAVAILABLE


def test_a_client_understands_a_failure_that_the_gateway_makes(server, start):
    channel = start()
    server.close()
    error = error_of(unary, channel, "Echo")
    assert error.code() == grpc.StatusCode.UNAVAILABLE
    assert error.details().startswith("connect_refused")


@pytest.mark.parametrize(("setting", "status"), [
    ("", b"UNAVAILABLE"), ('failure_grpc_statuses = ["internal", "data_loss"]', b"DATA_LOSS"),
], ids=["default", "configured"])
def test_failure_statuses_open_the_breaker(start, setting, status):
    channel = start(EAGER_BREAKER + setting)
    assert [error_of(unary, channel, "Fail", status).details() for _ in range(3)] == ["100% refusé"] * 3
    error = error_of(unary, channel, "Echo")
    assert error.code() == grpc.StatusCode.UNAVAILABLE
    assert error.details().startswith("breaker_open")


def test_a_failure_status_in_trailers_opens_the_breaker(start):
    channel = start(EAGER_BREAKER + 'failure_grpc_statuses = ["failed_precondition"]')
    for _ in range(3):
        assert error_of(list, stream(channel, "SplitAndFail", b"one")).details() == "100% refusé"
    assert error_of(unary, channel, "Echo").details().startswith("breaker_open")


@pytest.mark.parametrize(("setting", "status"), [
    ("", b"NOT_FOUND"), ('failure_grpc_statuses = ["internal"]', b"UNAVAILABLE"),
], ids=["default", "configured"])
def test_other_statuses_leave_the_breaker_closed(start, setting, status):
    channel = start(EAGER_BREAKER + setting)
    assert [error_of(unary, channel, "Fail", status).details() for _ in range(5)] == ["100% refusé"] * 5
    assert unary(channel, "Echo", b"closed") == b"closed"
