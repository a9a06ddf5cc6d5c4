"""Bodies of a declared length are gathered into large reads, and arrive whole wherever they go."""

import random

import pytest

from support.clients.http2_client import NO_ERROR
from support.configs import HELLO, proxy_to
from support.control import app
from support.protocol.http1 import format_head
from support.protocol.messages import Truncated
from support.servers.backend import answer, echo
from support.servers.cached_site import FRESH, cache_before, outcomes
from support.waiting import TIMEOUT, in_background, wait_until

BODY = random.Random(1).randbytes(3_000_001)
LENGTH = {"Content-Length": str(len(BODY))}
# Each is followed by silence, far below what has been declared.
PIECES = [BODY[:40_000], BODY[40_000:80_000], BODY[80_000:80_001]]
KINDS = ["http1", "https1", "http2"]


def test_a_part_of_a_download_does_not_wait_for_more(gateway, scripted):
    gateway.start(proxy_to(scripted))
    exchange = gateway.http1().begin("GET", "/")
    peer = scripted.accept_request()
    peer.send(format_head("HTTP/1.1 200 OK", LENGTH))
    for piece in PIECES:
        peer.send(piece)
        assert exchange.read_exactly(len(piece)) == piece


@pytest.mark.parametrize("kind", ["http1", "https1"])
def test_a_part_of_an_upload_does_not_wait_for_more(gateway, new_stream_backend, kind):
    stream_backend = new_stream_backend("http1")
    gateway.start(stream_backend.config())
    exchange = gateway.connect(kind).begin_upload("PUT", "/", LENGTH)
    call = stream_backend.next_call()
    for piece in PIECES:
        exchange.send(piece)
        assert call.read_exactly(len(piece)) == piece


def test_a_request_that_follows_an_upload_at_once_is_served(gateway, backend):
    gateway.start(proxy_to(backend))
    client = gateway.http1()
    upload = format_head("PUT /a HTTP/1.1", {"Host": "a", **LENGTH}) + BODY
    client.send_raw(upload * 2 + format_head("GET /b HTTP/1.1", {"Host": "a"}))
    assert [client.read_response().status for _ in range(3)] == [200] * 3
    assert [request.body for request in backend.requests] == [BODY, BODY, b""]


def test_a_refused_http2_upload_is_declined_though_it_keeps_coming(gateway):
    gateway.start("")
    client = gateway.http2()
    exchange = client.begin_upload("PUT", "/")
    assert exchange.read_response().cause == "no_route"

    def is_declined():
        exchange.send(b"more")
        client.ping()
        return exchange.reset_code is not None

    wait_until(is_declined, "a reset")
    assert exchange.reset_code == NO_ERROR


def test_refused_http2_uploads_that_end_short_are_not_a_flood(gateway):
    gateway.start("")
    client = gateway.http2()
    for _ in range(100):
        exchanges = [client.begin_upload("PUT", "/", LENGTH) for _ in range(10)]
        for exchange in exchanges:
            assert exchange.read_response().cause == "no_route"
            exchange.finish()
    assert client.goaways == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_fallback_gets_one_whole(gateway, scripted, backend, kind):
    gateway.start(proxy_to(scripted, route='fallback = "spare"\nretry = { replay_buffer = "4MiB" }')
                  + f'[routes.spare]\nurl = "{backend.url}"\n')
    response = in_background(lambda: gateway.connect(kind).request("PUT", "/", body=BODY))
    failing = scripted.accept()
    assert failing.read_request().body == BODY
    failing.respond(503)
    assert response.result(TIMEOUT).status == 200
    assert backend.last_request.body == BODY


@pytest.mark.parametrize("kind", KINDS)
def test_the_cache_keeps_one(gateway, backend, kind):
    backend.behaviour = answer(200, BODY, FRESH)
    gateway.start(cache_before(backend, 'max_entry = "4MiB"'))
    client = gateway.connect(kind)
    responses = [client.get("/"), client.get("/")]
    assert [response.body for response in responses] == [BODY] * 2
    assert outcomes(gateway, *responses) == ["miss", "hit"]


@pytest.mark.parametrize("kind", KINDS)
def test_one_goes_on_while_its_app_is_replaced(gateway, control, backend, kind):
    backend.behaviour = echo
    gateway.start("")
    control.deploy("shop", app("shop", target=f'url = "{backend.url}"'))
    exchange = gateway.connect(kind).begin_upload("PUT", "/shop", LENGTH)
    exchange.send(BODY[:1_000_000])
    control.deploy("shop", app("shop"))
    exchange.send(BODY[1_000_000:])
    exchange.finish()
    assert exchange.read_response().body == BODY


@pytest.mark.parametrize("kind", KINDS)
def test_one_goes_on_through_a_reload_and_is_visibly_cut_when_its_server_dies(gateway, scripted, kind):
    gateway.start(proxy_to(scripted))
    exchange = gateway.connect(kind).begin("GET", "/")
    peer = scripted.accept_request()
    peer.send(format_head("HTTP/1.1 200 OK", LENGTH) + PIECES[0])
    assert exchange.read_exactly(len(PIECES[0])) == PIECES[0]
    gateway.reload(HELLO)
    peer.send(PIECES[1])
    assert exchange.read_exactly(len(PIECES[1])) == PIECES[1]
    peer.close()
    with pytest.raises(Truncated):
        exchange.read_exactly(1)
    assert gateway.access.wait_for(path="/")["cause"] == "upstream_reset"
