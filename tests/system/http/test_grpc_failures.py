"""gRPC frame by frame: the shape of replies, and the status of each failure that the gateway makes."""

import pytest

from support.clients.http2_client import CANCEL
from support.configs import HELLO, proxy_to
from support.waiting import let_time_pass

GRPC = {"content-type": "application/grpc"}
MESSAGE = b"\0\0\0\0\2hi"
PATH = "/test.Probe/Call"


@pytest.fixture
def stream_backend(new_stream_backend):
    return new_stream_backend("http2")


def begin_call(gateway, headers=None, message=MESSAGE):
    stream = gateway.http2().begin_upload("POST", PATH, {**GRPC, "te": "trailers", **(headers or {})})
    stream.send(message)
    stream.finish()
    return stream


def assert_status(fields, status, cause):
    assert fields["grpc-status"] == str(status)
    assert fields["grpc-message"].startswith(cause)


def assert_trailers_only(gateway, stream, status, cause):
    response = stream.read_response()
    assert (response.status, stream.ended_with_head) == (200, True)
    assert response.headers["content-type"].startswith("application/grpc")
    assert_status(response.headers, status, cause)
    record = gateway.access.record_of(response)
    assert (record["grpc_status"], record["cause"]) == (status, cause)


def test_the_backend_is_told_that_trailers_are_welcome(gateway, stream_backend):
    gateway.start(stream_backend.config())
    begin_call(gateway)
    call = stream_backend.next_call()
    assert (call.request.headers["te"], call.read_body()) == ("trailers", MESSAGE)


def test_a_trailers_only_reply_stays_one_header_block(gateway, stream_backend):
    gateway.start(stream_backend.config())
    stream = begin_call(gateway)
    fields = {**GRPC, "grpc-status": "5", "grpc-message": "no%20order", "grpc-status-details-bin": "CAUSAP8"}
    stream_backend.next_call().send_head(200, fields, end=True)
    response = stream.read_response()
    assert stream.ended_with_head
    assert {name: response.headers[name] for name in fields} == fields
    assert "content-length" not in response.headers


@pytest.mark.parametrize("content_type", ["application/grpc", "application/grpc+proto"])
def test_no_route_is_unimplemented(gateway, content_type):
    gateway.start(HELLO)
    assert_trailers_only(gateway, begin_call(gateway, {"content-type": content_type}), 12, "no_route")


def test_a_content_type_that_only_begins_alike_is_not_grpc(gateway):
    gateway.start(HELLO)
    response = begin_call(gateway, {"content-type": "application/grpcish"}).read_response()
    assert response.failure == (404, "no_route")
    assert "grpc_status" not in gateway.access.record_of(response)


def test_a_refused_connection_is_unavailable(gateway, refusing):
    gateway.start(proxy_to(refusing, service='protocol = "http2"'))
    assert_trailers_only(gateway, begin_call(gateway), 14, "connect_refused")


def test_a_connect_timeout_is_unavailable(gateway, unreachable):
    gateway.start(proxy_to(unreachable, service='protocol = "http2"\nconnect_timeout = "100ms"',
                           route="retry.attempts = 1"))
    assert_trailers_only(gateway, begin_call(gateway), 14, "connect_timeout")


def test_a_reset_call_is_unavailable_and_is_not_repeated(gateway, stream_backend):
    gateway.start(stream_backend.config())
    stream = begin_call(gateway)
    stream_backend.next_call().abort()
    assert_trailers_only(gateway, stream, 14, "upstream_reset")
    assert len(stream_backend.calls) == 1


def test_a_large_request_exhausts_a_resource(gateway, stream_backend):
    gateway.start(stream_backend.config(route='max_body = "1KiB"'))
    assert_trailers_only(gateway, begin_call(gateway, message=bytes(2000)), 8, "body_too_large")


@pytest.mark.parametrize(("route", "timeout", "cause"), [
    ('response_timeout = "200ms"', "1H", "response_timeout"),
    ('response_timeout = "200ms"', "99999999H", "response_timeout"),
    ('response_timeout = "200ms"', "soon", "response_timeout"),
    ("", "200m", "deadline_exceeded"),
    ("", "200000u", "deadline_exceeded"),
    ("response_timeout = false", "99999999n", "deadline_exceeded"),
])
def test_the_earlier_of_the_two_deadlines_ends_a_call(gateway, stream_backend, route, timeout, cause):
    gateway.start(stream_backend.config(route=route))
    assert_trailers_only(gateway, begin_call(gateway, {"grpc-timeout": timeout}), 4, cause)
    assert all(call.is_cancelled() for call in stream_backend.calls)


def test_expired_deadlines_leave_the_breaker_closed(gateway, stream_backend):
    gateway.start(stream_backend.config(route='breaker = { min_requests = 2, open_for = "1m" }'))
    for _ in range(4):
        assert_trailers_only(gateway, begin_call(gateway, {"grpc-timeout": "30m"}), 4, "deadline_exceeded")


def test_a_backend_that_resets_at_the_callers_deadline_is_not_blamed(gateway, new_stream_backend):
    def reset_at_the_deadline(call):
        # Early by less than the 2 ms allowed for a clock that rounds, so as to beat the gateway's own timer.
        let_time_pass(0.3 - 0.0018)
        call.abort(CANCEL)

    stream_backend = new_stream_backend("http2", handler=reset_at_the_deadline)
    gateway.start(stream_backend.config("eject = { after = 1, max_percent = 100 }",
                                        'breaker = { min_requests = 1, error_percent = 1, open_for = "5m" }'))
    for _ in range(6):
        assert_trailers_only(gateway, begin_call(gateway, {"grpc-timeout": "300m"}), 4, "deadline_exceeded")
    gateway.stop()
    assert gateway.events.matching("WARN") == []


@pytest.mark.parametrize(("route", "headers", "status", "cause"), [
    ("", {}, 14, "upstream_reset"),
    ('idle_timeout = "500ms"', {}, 4, "idle_timeout"),
    ("", {"grpc-timeout": "700m"}, 4, "deadline_exceeded"),
], ids=["reset", "idle", "deadline"])
def test_a_failure_after_the_head_arrives_as_trailers(gateway, stream_backend, route, headers, status, cause):
    gateway.start(stream_backend.config(route=route))
    stream = begin_call(gateway, headers)
    call = stream_backend.next_call()
    call.send_head(200, GRPC)
    call.send(MESSAGE)
    assert stream.read_exactly(len(MESSAGE)) == MESSAGE
    if cause == "upstream_reset":
        call.abort()
    response = stream.read_response()
    assert response.body == b""
    assert_status(response.trailers, status, cause)
    assert gateway.access.record_of(response)["grpc_status"] == status
    assert call.is_cancelled()
