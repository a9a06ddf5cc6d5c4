"""Interim responses, trailers, streams and early answers behave alike in all four pairings of protocols."""

import pytest

from support.protocol.messages import Truncated
from support.waiting import let_time_pass

TRAILERS = [("x-checksum", "abc"), ("x-note", "one"), ("x-note", "two")]


@pytest.fixture
def client(gateway, stream_backend, protocol):
    gateway.start(stream_backend.config())
    return gateway.connect(protocol)


def test_interim_responses_arrive_at_once_and_in_order(client, stream_backend):
    exchange = client.begin("GET", "/")
    call = stream_backend.next_call()
    for status, link in ((102, "</a>"), (103, "</b.css>; rel=preload"), (103, "</c.js>; rel=preload")):
        call.send_head(status, {"link": link})
        head = exchange.read_next_head()
        assert (head.status, head.headers["link"]) == (status, link)
        assert not {"content-length", "transfer-encoding"} & set(head.headers.names())
    call.respond(200, b"page")
    response = exchange.read_response()
    assert (response.text, exchange.interim, response.headers.get("link")) == ("page", [], None)


def test_a_failure_may_follow_an_interim_response(client, stream_backend):
    exchange = client.begin("POST", "/", body=b"order")
    call = stream_backend.next_call()
    call.send_head(103)
    assert exchange.read_next_head().status == 103
    call.abort()
    assert exchange.read_response().failure == (502, "upstream_reset")


def test_an_expectation_is_met_once_and_the_body_follows(client, stream_backend):
    exchange = client.begin_upload("PUT", "/", {"Expect": "100-continue", "Content-Length": "4"})
    call = stream_backend.next_call()
    call.send_head(100)
    assert exchange.read_next_head().status == 100
    exchange.send(b"data")
    exchange.finish()
    call.respond(201, call.read_body())
    assert (exchange.read_response().text, exchange.interim) == ("data", [])


def test_a_backend_may_refuse_an_expected_body(client, stream_backend):
    exchange = client.begin_upload("PUT", "/", {"Expect": "100-continue", "Content-Length": "2048"})
    stream_backend.next_call().respond(401, b"sign in")
    response = exchange.read_response()
    assert (response.status, response.text) == (401, "sign in")


@pytest.mark.parametrize("body", [b"data", b""], ids=["after a body", "alone"])
def test_trailers_pass_both_ways_and_stay_out_of_the_head(client, stream_backend, body):
    exchange = client.begin_upload("POST", "/")
    if body:
        exchange.send(body)
    exchange.finish(TRAILERS)
    call = stream_backend.next_call()
    assert (call.read_body(), call.request.trailers.fields) == (body, TRAILERS)
    call.send_head()
    if body:
        call.send(body)
    call.finish(TRAILERS)
    response = exchange.read_response()
    assert (response.body, response.trailers.fields) == (body, TRAILERS)
    assert "x-note" not in call.request.headers and "x-note" not in response.headers


def test_trailers_cannot_carry_credentials_or_forwarding_claims(client, stream_backend):
    exchange = client.begin_upload("POST", "/")
    exchange.send(b"data")
    exchange.finish([("authorization", "Bearer late"), ("x-forwarded-for", "127.0.0.9"), *TRAILERS])
    call = stream_backend.next_call()
    assert (call.read_body(), call.request.trailers.fields) == (b"data", TRAILERS)


def test_head_204_and_304_have_no_body_and_keep_both_connections(client, stream_backend):
    for method, status, length in (("HEAD", 200, "123"), ("HEAD", 200, None), ("GET", 304, "123"),
                                   ("GET", 304, None), ("DELETE", 204, None), ("GET", 200, "0")):
        exchange = client.begin(method, "/")
        stream_backend.next_call().send_head(status, {"content-length": length} if length else {}, end=True)
        response = exchange.read_response()
        assert (response.status, response.body) == (status, b"")
        assert response.headers.get("content-length") == length
    assert stream_backend.connection_count == 1


def test_repeated_fields_and_cookies_survive(client, stream_backend):
    cookies = ["a=1; Expires=Wed, 21 Oct 2037 07:28:00 GMT", "b=2", "a=3"]
    exchange = client.begin("GET", "/", [("x-tag", "1"), ("cookie", "a=1; b=2"), ("x-tag", "2")])
    call = stream_backend.next_call()
    assert call.request.headers.all("x-tag") == ["1", "2"]
    assert "; ".join(call.request.headers.all("cookie")) == "a=1; b=2"
    call.respond(200, b"", [("set-cookie", cookie) for cookie in cookies])
    assert exchange.read_response().headers.all("set-cookie") == cookies


def test_a_long_poll_outlasts_the_connections_timeouts_and_then_streams_event_by_event(
        gateway, stream_backend, protocol):
    gateway.start(stream_backend.config('pool.idle_timeout = "100ms"')
                  + '[limits]\nbody_timeout = "100ms"\nkeep_alive_timeout = "300ms"\n')
    exchange = gateway.connect(protocol).begin("GET", "/events")
    call = stream_backend.next_call()
    let_time_pass(0.45)
    call.send_head(200, {"content-type": "text/event-stream"})
    assert exchange.read_head().status == 200
    for event in (b":\n\n", b"data: 1\n\n", b"data: %s\n\n" % (b"x" * 20_000)):
        call.send(event)
        assert exchange.read_exactly(len(event)) == event
    exchange.cancel()
    assert call.is_cancelled()


def test_an_upload_goes_on_after_the_response_has_begun(client, stream_backend):
    exchange = client.begin_upload("POST", "/")
    call = stream_backend.next_call()
    call.send_head()
    assert exchange.read_head().status == 200
    for piece in (b"one", b"two"):
        exchange.send(piece)
        call.send(call.read_exactly(3))
        assert exchange.read_exactly(3) == piece
    exchange.finish()
    assert call.read_some() == b""
    call.finish()
    assert exchange.read_some() == b""


def test_an_early_refusal_reaches_a_client_that_sends_everything_before_it_reads(client, stream_backend):
    size = 1_000_000
    exchange = client.begin_upload("POST", "/", {"Content-Length": str(size)})
    exchange.send(bytes(1000))
    call = stream_backend.next_call()
    call.respond(413, b"too much")
    exchange.send(bytes(size - 1000))
    exchange.finish()
    response = exchange.read_response()
    assert (response.status, response.text) == (413, "too much")


def test_an_abandoned_upload_of_unknown_length_is_cut_off(client, stream_backend):
    exchange = client.begin_upload("POST", "/")
    exchange.send(b"part")
    call = stream_backend.next_call()
    assert call.read_exactly(4) == b"part"
    exchange.cancel()
    with pytest.raises(Truncated):
        call.read_some()
