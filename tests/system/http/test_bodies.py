"""Bodies arrive unchanged, framed correctly, and as they are produced."""

import random

import pytest

from support.configs import proxy_to
from support.programs import curl
from support.servers.backend import echo, send_raw

FRAMING = {"content-length", "transfer-encoding"}


@pytest.mark.parametrize("client", ["http1", "https1", "http2"])
def test_bodies_of_awkward_sizes_come_back_unchanged(gateway, backend, client):
    backend.behaviour = echo
    gateway.start(proxy_to(backend))
    connection = gateway.connect(client)
    for size in (1, 4095, 4096, 16_383, 16_384, 16_385, 65_535, 65_536, 65_537, 3_000_001):
        body = random.Random(size).randbytes(size)
        assert connection.request("POST", "/", body=body).body == body, f"{size} bytes"


def test_a_get_without_a_body_gains_no_framing(gateway, backend, protocol):
    gateway.start(proxy_to(backend))
    gateway.connect(protocol).get("/")
    assert not FRAMING & set(backend.last_request.headers.names())


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_an_explicit_zero_length_is_kept(gateway, backend, protocol, method):
    gateway.start(proxy_to(backend))
    gateway.connect(protocol).request(method, "/", body=b"")
    assert backend.last_request.headers["content-length"] == "0"


@pytest.mark.parametrize("status", [204, 304])
def test_a_status_without_a_body_is_relayed_at_once_and_gains_no_framing(gateway, backend, protocol, status):
    backend.behaviour = send_raw(b"HTTP/1.1 %d Empty\r\n\r\n" % status)
    gateway.start(proxy_to(backend))
    client = gateway.connect(protocol)
    for response in (client.get("/"), client.get("/")):
        assert response.status == status
        assert not FRAMING & set(response.headers.names())
    assert backend.connection_count == 1


def test_a_205_of_length_zero_does_not_hang(gateway, backend, protocol):
    backend.behaviour = send_raw(b"HTTP/1.1 205 Reset Content\r\nContent-Length: 0\r\n\r\n")
    gateway.start(proxy_to(backend))
    assert gateway.connect(protocol).get("/").status == 205


def test_a_body_delimited_by_closing_does_not_cost_the_client_its_connection(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted))
    client = gateway.connect(protocol)
    for body in (b"first", b"second"):
        exchange = client.begin("GET", "/")
        peer = scripted.accept_request()
        peer.send(b"HTTP/1.0 200 OK\r\n\r\n" + body)
        peer.close()
        assert exchange.read_response().body == body


def test_a_multipart_upload_from_curl_is_unchanged(gateway, backend, authority, tmp_path):
    content = random.Random(1).randbytes(200_000)
    (tmp_path / "upload").write_bytes(content)
    gateway.start(proxy_to(backend))
    for url in (backend.url, gateway.https_url):
        curl("--cacert", authority.root, "--form", "note=text", "--form",
             f"file=@{tmp_path / 'upload'};filename=résumé-表.pdf", url)

    direct, relayed = (seen.body.split(seen.headers["content-type"].partition("boundary=")[2].encode())
                       for seen in backend.requests)
    assert relayed == direct
    assert "résumé-表.pdf".encode() in relayed[2] and content in relayed[2]


def test_the_head_and_each_event_arrive_before_the_next_is_sent(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted))
    exchange = gateway.connect(protocol).begin("GET", "/")
    peer = scripted.accept_request()
    peer.begin_chunked(headers={"Content-Type": "text/event-stream"})
    assert exchange.read_head().status == 200
    for number in range(5):
        event = b"data: event %06d\n\n" % number
        peer.send_chunk(event)
        assert exchange.read_exactly(len(event)) == event
    peer.end_chunks()
    assert exchange.read_some() == b""


def test_bodies_flow_both_ways_at_once(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted))
    exchange = gateway.connect(protocol).begin_upload("POST", "/")
    peer = scripted.accept()
    upload = peer.body_pieces(peer.read_head())
    peer.begin_chunked()
    for letter in (b"a", b"b", b"c"):
        exchange.send(letter)
        peer.send_chunk(next(upload).upper())
        assert exchange.read_exactly(1) == letter.upper()
    exchange.finish()
    assert list(upload) == []
    peer.end_chunks()
    assert exchange.read_some() == b""


@pytest.mark.parametrize("backend_sends_100", [True, False], ids=["backend continues", "backend is silent"])
def test_a_client_that_expects_100_sees_exactly_one(gateway, scripted, protocol, backend_sends_100):
    gateway.start(proxy_to(scripted))
    exchange = gateway.connect(protocol).begin_upload(
        "PUT", "/", {"Expect": "100-continue", "Content-Length": "2048"})
    peer = scripted.accept()
    request = peer.read_head()
    if backend_sends_100:
        peer.send(b"HTTP/1.1 100 Continue\r\n\r\n")
    assert exchange.read_next_head().status == 100

    exchange.send(bytes(2048))
    exchange.finish()
    assert peer.read_body(request) == bytes(2048)
    peer.respond(201)
    assert exchange.read_next_head().status == 201
