"""HTTP/1.1 and 1.0 from clients: keep-alive, pipelining, chunking and closing."""

import pytest

from support.configs import HELLO, proxy_to
from support.ports import has_ipv6_loopback
from support.programs import curl, h2load_successes
from support.servers.backend import answer, echo, send_raw
from support.waiting import let_time_pass

CHUNKED_RESPONSE = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"


def get(target, extra=""):
    return f"GET {target} HTTP/1.1\r\nHost: localhost\r\n{extra}\r\n".encode()


def name_the_target(peer, request):
    peer.respond(200, request.target.encode())


def test_curl_reaches_a_backend(gateway, backend):
    gateway.start(proxy_to(backend))
    assert curl(f"{gateway.http_url}/orders/7") == "backend"
    assert backend.targets == ["/orders/7"]


def test_one_connection_carries_many_requests(gateway, backend):
    backend.behaviour = name_the_target
    gateway.start(proxy_to(backend))
    client = gateway.http1()
    assert [client.get(f"/{n}").text for n in range(20)] == [f"/{n}" for n in range(20)]


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE", "OPTIONS", "GET", "PROPFIND"])
def test_any_method_may_carry_a_body(gateway, backend, method):
    gateway.start(proxy_to(backend))
    gateway.request(method, "/", body=b"data")
    assert (backend.last_request.method, backend.last_request.body) == (method, b"data")


def test_pipelined_responses_keep_the_order_of_their_requests(gateway, scripted):
    gateway.start(proxy_to(scripted) + HELLO)
    client = gateway.http1()
    client.send_raw(get("/slow") + get("/hello"))
    scripted.accept_request().respond(200, b"slow")
    assert [client.read_response().text for _ in range(2)] == ["slow", "hello"]


def test_a_long_pipeline_with_bodies_is_answered_in_full(gateway, backend):
    backend.behaviour = echo
    gateway.start(proxy_to(backend))
    counted = b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 3\r\n\r\none"
    chunked = b"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n3\r\ntwo\r\n0\r\n\r\n"
    client = gateway.http1()
    client.send_raw((counted + chunked) * 100)
    assert [client.read_response().text for _ in range(200)] == ["one", "two"] * 100


def test_a_long_pipeline_of_local_answers_is_answered_in_full(gateway):
    gateway.start(HELLO)
    client = gateway.http1()
    client.send_raw(get("/hello") * 1500)
    assert {client.read_response().text for _ in range(1500)} == {"hello"}


def test_nothing_is_processed_after_connection_close(gateway, backend):
    gateway.start(proxy_to(backend))
    client = gateway.http1()
    response = client.request_raw(get("/last", "Connection: close\r\n") + get("/ignored"))
    assert response.headers["connection"] == "close"
    assert client.closes_silently()
    assert backend.targets == ["/last"]


def test_a_request_may_arrive_a_byte_at_a_time(gateway, backend):
    backend.behaviour = echo
    gateway.start(proxy_to(backend))
    client = gateway.http1()
    for byte in b"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n3;x=y\r\nabc\r\n0\r\n\r\n":
        client.send_raw(bytes([byte]))
        let_time_pass(0.002)
    assert client.read_response().text == "abc"


def test_one_empty_line_before_a_request_is_skipped(gateway):
    gateway.start(HELLO)
    assert gateway.http1().request_raw(b"\r\n" + get("/hello")).text == "hello"


def test_chunks_are_framed_afresh_without_their_extensions(gateway, backend):
    gateway.start(proxy_to(backend))
    response = gateway.http1().request_raw(
        b"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: Chunked\r\n\r\n"
        b'00A;name="va;lue"\r\n0123456789\r\n1;flag\r\n!\r\n0\r\n\r\n')
    assert response.status == 200
    assert backend.last_request.body == b"0123456789!"


def test_a_post_without_framing_has_no_body(gateway, backend):
    gateway.start(proxy_to(backend))
    client = gateway.http1()
    client.send_raw(b"POST /first HTTP/1.1\r\nHost: a\r\n\r\n" + get("/second"))
    assert [client.read_response().status for _ in range(2)] == [200, 200]
    assert [(seen.target, seen.body) for seen in backend.requests] == [("/first", b""), ("/second", b"")]


def test_the_body_of_a_refused_request_is_never_taken_for_a_request(gateway):
    gateway.start(HELLO)
    client = gateway.http1()
    assert client.request("POST", "/unrouted", body=get("/hello")).failure == (404, "no_route")
    client.sock.half_close()
    assert client.closes_silently()


def test_http_1_0_needs_no_host_and_closes_by_default(gateway, backend):
    gateway.start(proxy_to(backend))
    client = gateway.http1()
    response = client.request_raw(b"GET / HTTP/1.0\r\n\r\n")
    assert response.text == "backend"
    assert client.closes_silently()
    assert backend.last_request.version == "HTTP/1.1"
    assert "host" in backend.last_request.headers
    assert gateway.access.record_of(response)["protocol"] == "HTTP/1.0"


def test_http_1_0_keeps_the_connection_when_asked(gateway, backend):
    gateway.start(proxy_to(backend))
    client = gateway.http1()
    for _ in range(2):
        response = client.request_raw(b"GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")
        assert (response.text, response.headers["connection"].lower()) == ("backend", "keep-alive")


def test_http_1_0_gets_a_chunked_body_delimited_by_closing(gateway, backend):
    backend.behaviour = send_raw(CHUNKED_RESPONSE)
    gateway.start(proxy_to(backend))
    response = gateway.http1().request_raw(b"GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")
    assert "transfer-encoding" not in response.headers
    assert response.body == b"abc"


def test_head_keeps_the_length_and_has_no_body(gateway, backend, protocol):
    backend.behaviour = answer(200, b"12345")
    gateway.start(proxy_to(backend))
    client = gateway.connect(protocol)
    response = client.request("HEAD", "/")
    assert (response.headers["content-length"], response.body) == ("5", b"")
    assert client.get("/").body == b"12345"


def test_a_failure_has_no_body_for_head(gateway):
    gateway.start(HELLO)
    client = gateway.http1()
    assert client.request("HEAD", "/unrouted").status == 404
    assert client.get("/hello").text == "hello"


def test_a_client_that_half_closes_still_gets_its_answer(gateway, scripted):
    gateway.start(proxy_to(scripted))
    client = gateway.http1()
    client.send_raw(get("/"))
    client.sock.half_close()
    peer = scripted.accept_request()
    assert not peer.has_input(within=0.3)
    peer.respond(200, b"late")
    assert client.read_response().text == "late"
    assert client.closes_silently()


@pytest.mark.skipif(not has_ipv6_loopback(), reason="needs ::1")
def test_ipv6_works_on_both_sides(gateway, new_backend, new_port):
    backend, port = new_backend("six", host="::1"), new_port("::1")
    gateway.start(proxy_to(backend) + f'[listeners.six]\naddress = "{port.address}"\n')
    response = gateway.http1(port).get("/", {"Host": port.address})
    assert response.text == "six"
    assert backend.last_request.headers["x-forwarded-for"] == "::1"
    assert gateway.access.record_of(response)["client"] == "::1"


def test_many_connections_are_served_by_several_workers(gateway, backend):
    gateway.start(proxy_to(backend) + "[gateway]\nworkers = 2\n")
    assert h2load_successes(gateway.http_url, 1000, "--h1", "--clients", "20") == 1000


def test_connections_are_dealt_evenly_over_workers(gateway, backend):
    gateway.start(proxy_to(backend) + '[gateway]\nworkers = 2\n[log]\nlevel = "debug"\n')
    clients = [gateway.http1() for _ in range(6)]
    traces = [client.get("/").trace_id for client in clients]
    threads = [gateway.events.wait_for(trace, "attempt 1").thread for trace in traces]
    assert [threads.count(thread) for thread in set(threads)] == [3, 3]
