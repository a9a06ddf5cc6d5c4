"""A field that HPACK marks as never indexed keeps the mark on the next HTTP/2 hop (RFC 7541, 6.2.3)."""

import pytest
from hpack import Decoder, Encoder, NeverIndexedHeaderTuple

from support.configs import proxy_to, server_list
from support.guards import filter_table, uses
from support.protocol.http2_frames import DATA, END_HEADERS, END_STREAM, HEADERS, FrameClient, frame, request
from support.servers.cached_site import cache_before
from support.servers.frame_backend import HTTP2, OK, FrameBackend

LAST = END_HEADERS | END_STREAM
# nghttp2 marks a short cookie of its own accord.
LONG_COOKIE = "session=" + "s" * 40


def block(*fields):
    """An unmarked field enters the table, so each is named by its text alone."""
    return b"".join(Encoder().encode([field]) for field in fields)


MIXED = block(NeverIndexedHeaderTuple("x-secret", "s3cret"), ("x-plain", "plain"))


class Marks:
    """Reads the blocks of one connection, in order."""

    def __init__(self):
        self._decoder = Decoder()

    def of(self, got, *names):
        marks = {field[0]: not field.indexable for field in self._decoder.decode(got.payload)}
        return [marks[name] for name in names]

    def assert_kept(self, got):
        assert self.of(got, "x-secret", "x-plain") == [True, False]


def next_block(client):
    assert client.read_until(lambda got: got.kind == HEADERS)
    return client.received[-1]


def post(client):
    client.send(request(1, "POST", "/", MIXED) + frame(DATA, 0, 1, b"body") + frame(HEADERS, LAST, 1, MIXED))


def assert_head_and_trailers_keep_it(backend):
    marks = Marks()
    marks.assert_kept(backend.next(HEADERS))
    marks.assert_kept(backend.next(HEADERS))


@pytest.fixture
def client(gateway, scripted):
    gateway.start(proxy_to(scripted, service=HTTP2))
    return FrameClient(gateway)


def test_a_request_and_its_trailers_keep_it(client, scripted):
    post(client)
    assert_head_and_trailers_keep_it(FrameBackend(scripted))


def test_a_response_and_its_trailers_keep_it(client, scripted):
    client.send(request(1, "GET", "/"))
    backend = FrameBackend(scripted)
    stream = backend.next(HEADERS).stream
    backend.sock.send(frame(HEADERS, END_HEADERS, stream, OK + MIXED) + frame(DATA, 0, stream, b"body")
                      + frame(HEADERS, LAST, stream, MIXED))
    marks = Marks()
    marks.assert_kept(next_block(client))
    marks.assert_kept(next_block(client))


def test_a_fallback_gets_it(gateway, scripted, refusing):
    gateway.start(proxy_to(refusing, route='fallback = "spare"') + '[routes.spare]\nservice = "spare"\n'
                  f"[services.spare]\nservers = {server_list(scripted)}\n{HTTP2}\n")
    post(FrameClient(gateway))
    assert_head_and_trailers_keep_it(FrameBackend(scripted))


def test_a_mirror_gets_it(gateway, scripted, backend):
    gateway.start(proxy_to(backend, route='mirror = { service = "next" }')
                  + f"[services.next]\nservers = {server_list(scripted)}\n{HTTP2}\n")
    FrameClient(gateway).send(request(1, "GET", "/", MIXED))
    Marks().assert_kept(FrameBackend(scripted).next(HEADERS))


def test_a_stored_response_keeps_it(gateway, scripted):
    gateway.start(cache_before(scripted, service=HTTP2))
    client, marks = FrameClient(gateway), Marks()
    client.send(request(1, "GET", "/"))
    backend = FrameBackend(scripted)
    fresh = block(("cache-control", "max-age=600"))
    backend.sock.send(frame(HEADERS, LAST, backend.next(HEADERS).stream, OK + fresh + MIXED))
    marks.assert_kept(next_block(client))
    client.send(request(3, "GET", "/"))
    marks.assert_kept(next_block(client))


def test_an_auth_service_gets_it(gateway, scripted, backend):
    gateway.start(f"[services.auth]\nservers = {server_list(scripted)}\n{HTTP2}\n" + filter_table(
        "sso", "forward_auth", 'service = "auth"', 'send_headers = ["x-secret", "x-plain"]')
        + proxy_to(backend, route=uses("sso")))
    FrameClient(gateway).send(request(1, "GET", "/", MIXED))
    Marks().assert_kept(FrameBackend(scripted).next(HEADERS))


def test_a_value_that_replaces_a_marked_one_has_it(gateway, scripted):
    gateway.start(proxy_to(scripted, service=HTTP2, route='request_headers.set = { x-secret = "other" }'))
    FrameClient(gateway).send(request(1, "GET", "/", block(("x-secret", "first")) + MIXED))
    Marks().assert_kept(FrameBackend(scripted).next(HEADERS))


def test_what_usually_holds_secrets_is_never_indexed_on_a_shared_connection(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted, service=HTTP2))
    gateway.connect(protocol).begin("GET", "/?key=k", {"Cookie": LONG_COOKIE, "Authorization": "Bearer b"})
    assert Marks().of(FrameBackend(scripted).next(HEADERS), ":path", "cookie", "authorization") == [True] * 3
