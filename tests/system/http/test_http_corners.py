"""Rare forms of HTTP: targets, Max-Forwards, upgrade offers, trailers beside a length, and closing."""

import pytest

from support.configs import HELLO, proxy_to, responder
from support.programs import curl
from support.protocol.messages import Truncated
from support.resources import MIB
from support.servers.backend import answer, send_raw
from support.waiting import TIMEOUT, in_background, let_time_pass


def test_an_absolute_target_overrides_host_and_is_sent_on_as_a_path(gateway, backend):
    gateway.start(proxy_to(backend, route='hosts = ["a.example.test"]')
                  + responder("other", 'path = "/**"', 'hosts = ["b.example.test"]'))
    client = gateway.http1()
    for target in ("http://a.example.test/x%2Fy?q=1", "HTTP://a.example.test", "http://a.example.test?q"):
        assert client.get(target, {"Host": "b.example.test"}).text == "backend"
        assert backend.last_request.headers["host"] == "a.example.test"
    assert backend.targets == ["/x%2Fy?q=1", "/", "/?q"]


def test_options_for_the_whole_server_is_answered_by_the_gateway(gateway, backend, protocol):
    gateway.start(proxy_to(backend))
    client = gateway.connect(protocol)
    response = client.request("OPTIONS", "*")
    assert (response.status, response.body, backend.requests) == (200, b"", [])
    assert client.get("/").text == "backend"


def test_max_forwards_counts_down_only_for_options_and_trace(gateway, backend, protocol):
    gateway.start(proxy_to(backend, route='methods = ["GET", "OPTIONS", "TRACE"]'))
    client = gateway.connect(protocol)
    for method, sent, seen in (("OPTIONS", "10", "9"), ("TRACE", "1", "0"), ("GET", "5", "5"),
                               ("GET", "0", "0")):
        assert client.request(method, "/", {"Max-Forwards": sent}).text == "backend"
        assert backend.last_request.headers["max-forwards"] == seen


@pytest.mark.parametrize(("method", "status"), [("OPTIONS", 200), ("TRACE", 501)])
def test_max_forwards_of_zero_stops_at_the_gateway(gateway, backend, protocol, method, status):
    gateway.start(proxy_to(backend))
    assert gateway.connect(protocol).request(method, "/", {"Max-Forwards": "0"}).status == status
    assert backend.requests == []


def test_an_offer_of_h2c_from_curl_is_ignored(gateway, backend):
    gateway.start(proxy_to(backend))
    assert curl("--http2", "--data", "order", "--write-out", " %{http_version}",
                gateway.http_url) == "backend 1.1"
    assert backend.last_request.body == b"order"
    assert not {"upgrade", "http2-settings", "connection"} & set(backend.last_request.headers.names())


def test_an_unknown_upgrade_offer_leaves_the_connection_serving(gateway, backend):
    gateway.start(proxy_to(backend))
    client = gateway.http1()
    for _ in range(2):
        assert client.get("/", {"Connection": "Upgrade", "Upgrade": "TLS/1.2"}).text == "backend"
        assert "upgrade" not in backend.last_request.headers


def test_http_1_0_sees_no_interim_response_and_no_trailers(gateway, backend):
    backend.behaviour = send_raw(
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\n\r\n"
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nX-Sum: 1\r\n\r\n")
    gateway.start(proxy_to(backend))
    client = gateway.http1()
    client.send_raw(b"PUT / HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\nx")
    head, _, body = client.sock.read_until_closed().partition(b"\r\n\r\n")
    assert (head.split()[1], body) == (b"200", b"ok")


def test_interim_responses_are_not_relayed_without_end(gateway, backend, protocol):
    backend.behaviour = send_raw(b"HTTP/1.1 103 Hints\r\n\r\n" * 2000)
    gateway.start(proxy_to(backend, route='response_timeout = "1s"'))
    exchange = gateway.connect(protocol).begin("GET", "/")
    assert exchange.read_response().status in (502, 504)
    assert len(exchange.interim) < 2000


def test_a_request_that_the_gateway_refuses_is_not_invited_to_continue(gateway, protocol):
    gateway.start(HELLO)
    exchange = gateway.connect(protocol).begin_upload(
        "PUT", "/unrouted", {"Expect": "100-continue", "Content-Length": "2048"})
    assert exchange.read_next_head().status == 404


@pytest.mark.parametrize("announced", [True, False], ids=["announced", "unannounced"])
def test_response_trailers_beside_a_length_reach_http1_only_if_announced(gateway, new_stream_backend,
                                                                         announced):
    stream_backend = new_stream_backend("http2")
    gateway.start(stream_backend.config())
    client = gateway.http1()
    for _ in range(2):
        exchange = client.begin("GET", "/")
        call = stream_backend.next_call()
        call.send_head(200, {"content-length": "4", **({"trailer": "x-sum"} if announced else {})})
        call.send(b"data")
        call.finish({"x-sum": "1"})
        response = exchange.read_response()
        assert (response.body, response.trailers.get("x-sum")) == (b"data", "1" if announced else None)
        assert response.headers.get("content-length") == (None if announced else "4")


@pytest.mark.parametrize("announced", [True, False], ids=["announced", "unannounced"])
def test_request_trailers_beside_a_length_reach_http1_only_if_announced(gateway, backend, announced):
    gateway.start(proxy_to(backend))
    client = gateway.http2()
    for _ in range(2):
        exchange = client.begin_upload(
            "POST", "/", {"content-length": "4", **({"trailer": "x-sum"} if announced else {})})
        exchange.send(b"data")
        exchange.finish({"x-sum": "1"})
        assert exchange.read_response().status == 200
        request = backend.last_request
        assert (request.body, request.trailers.get("x-sum")) == (b"data", "1" if announced else None)


@pytest.mark.parametrize("body", [b"whole", b""])
@pytest.mark.parametrize("is_uploading", [False, True])
def test_a_backend_that_dies_after_the_last_byte_does_not_cost_the_next_request(
        gateway, new_stream_backend, body, is_uploading):
    dying = new_stream_backend("http2")
    gateway.start(dying.config() + HELLO)
    client = gateway.http1()
    exchange = client.begin_upload("PUT", "/", {"Content-Length": "4"})
    exchange.send(b"da" if is_uploading else b"data")
    call = dying.next_call()
    call.send_head(200, {"content-length": str(len(body))})
    if body:
        call.send(body)
    assert exchange.read_response().body == body
    dying.drop_connections()
    assert gateway.access.wait_for(path="/")["cause"] == "upstream_reset"
    if is_uploading:
        exchange.send(b"ta")
    assert client.get("/hello").text == "hello"


def test_an_early_answer_survives_a_backend_that_closes_with_the_upload_unread(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted))
    exchange = gateway.connect(protocol).begin_upload("POST", "/", {"Content-Length": "1000000"})
    peer = scripted.accept()
    peer.read_head()
    exchange.send(bytes(30_000))
    assert peer.has_input(within=TIMEOUT)
    peer.respond(413, b"too much", {"Connection": "close"})
    peer.close()
    response = exchange.read_response()
    assert (response.status, response.text) == (413, "too much")


@pytest.mark.parametrize("kind", ["http1", "https1"])
def test_closing_with_input_unread_does_not_destroy_a_response_that_is_read_late(gateway, backend, kind):
    backend.behaviour = answer(200, bytes(MIB))
    gateway.start(proxy_to(backend))
    client = gateway.connect(kind)
    exchange = client.begin("GET", "/", {"Connection": "close"})
    exchange.read_head()
    for _ in range(3):
        client.send_raw(b"GET /ignored HTTP/1.1\r\nHost: localhost\r\n\r\n")
        let_time_pass(0.05)
    assert exchange.read_response().body == bytes(MIB)


def test_a_client_that_half_closes_after_an_upload_gets_a_large_response(gateway, stream_backend):
    gateway.start(stream_backend.config())
    client = gateway.http1()
    exchange = client.begin("POST", "/", body=b"order")
    client.sock.half_close()
    call = stream_backend.next_call()
    assert call.read_body() == b"order"
    sending = in_background(lambda: call.respond(200, bytes(4 * MIB)))
    assert exchange.read_response().body == bytes(4 * MIB)
    assert client.closes_silently()
    sending.result(TIMEOUT)


def test_a_half_close_does_not_complete_an_upload(gateway, stream_backend):
    gateway.start(stream_backend.config())
    client = gateway.http1()
    client.begin_upload("POST", "/").send(b"part")
    call = stream_backend.next_call()
    assert call.read_exactly(4) == b"part"
    client.sock.half_close()
    with pytest.raises(Truncated):
        call.read_some()
