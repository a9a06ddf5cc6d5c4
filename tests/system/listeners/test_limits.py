"""The [limits] table and max_body: what a client may send, and how long it may take."""

from support.clients.http2_client import NO_ERROR
from support.configs import HELLO, proxy_to
from support.servers.backend import echo
from support.waiting import Stopwatch, let_time_pass


def numbered_fields(count, value="1"):
    return [(f"x-{n}", value) for n in range(count)]


def test_the_defaults_admit_a_long_target_and_a_large_head(gateway, backend, protocol):
    gateway.start(proxy_to(backend))
    target, fields = "/" + "t" * 8000, numbered_fields(100, "v" * 400)
    assert gateway.connect(protocol).get(target, fields).status == 200
    assert backend.last_request.target == target
    assert set(fields) <= set(backend.last_request.headers.fields)


def test_a_head_over_max_head_gets_431(gateway, protocol):
    gateway.start(HELLO + '[limits]\nmax_head = "4KiB"\n')
    client = gateway.connect(protocol)
    assert client.get("/hello", numbered_fields(3, "v" * 1000)).status == 200
    assert client.get("/hello", numbered_fields(5, "v" * 1000)).failure == (431, "head_too_large")


def test_more_fields_than_max_headers_get_431(gateway, protocol):
    gateway.start(HELLO + "[limits]\nmax_headers = 20\n")
    client = gateway.connect(protocol)
    assert client.get("/hello", numbered_fields(15)).status == 200
    assert client.get("/hello", numbered_fields(21)).failure == (431, "head_too_large")


def test_a_head_that_never_ends_is_refused_at_the_limit(gateway):
    gateway.start(HELLO)
    client = gateway.http1()
    response = client.request_raw(b"GET /hello HTTP/1.1\r\nHost: a\r\nX-A: " + b"a" * 100_000)
    assert response.failure == (431, "head_too_large")
    assert client.closes_silently()


def test_a_target_over_max_head_gets_414(gateway):
    gateway.start(HELLO + '[limits]\nmax_head = "4KiB"\n')
    assert gateway.get("/hello/" + "t" * 5000).failure == (414, "target_too_long")


def test_max_streams_is_announced(gateway):
    gateway.start(HELLO + "[limits]\nmax_streams = 7\n")
    assert gateway.http2().session.remote_settings.max_concurrent_streams == 7


def test_no_more_than_max_connections_are_served_at_once(gateway, scripted):
    gateway.start(proxy_to(scripted) + HELLO + "[limits]\nmax_connections = 2\n")
    busy = [(gateway.http1().begin("GET", "/"), scripted.accept_request()) for _ in range(2)]
    surplus = gateway.open_socket()
    surplus.send(b"GET /hello HTTP/1.1\r\nHost: a\r\n\r\n")
    assert not (surplus.has_input(within=0.3) and surplus.read_some().startswith(b"HTTP/1.1 200"))

    for exchange, peer in busy:
        peer.respond(200)
        assert exchange.read_response().status == 200
    gateway.drop_clients()
    gateway.wait_until_serving("/hello")


def test_an_unfinished_head_gets_408(gateway):
    gateway.start(HELLO + '[limits]\nhead_timeout = "300ms"\n')
    client = gateway.http1()
    assert client.request_raw(b"GET /hello HTTP/1.1\r\nHost:").failure == (408, "client_timeout")
    assert client.closes_silently()


def test_trickling_does_not_extend_the_head_timeout(gateway):
    gateway.start(HELLO + '[limits]\nhead_timeout = "300ms"\n')
    client = gateway.http1()
    client.send_raw(b"GET /hello HTTP/1.1\r\nHost: a\r\nX-Slow: ")
    for _ in range(100):
        if client.sock.has_input(within=0.05):
            break
        client.send_raw(b"a")
    assert client.request_raw(b"\r\n\r\n").failure == (408, "client_timeout")


def test_a_connection_that_says_nothing_is_closed(gateway):
    gateway.start(HELLO + '[limits]\nhead_timeout = "300ms"\n')
    assert gateway.open_socket().read_until_closed()[:12] in (b"", b"HTTP/1.1 408")


def test_an_unfinished_tls_handshake_is_closed(gateway):
    gateway.start(HELLO + '[limits]\nhead_timeout = "300ms"\n')
    sock = gateway.open_socket(gateway.https_port)
    sock.send(b"\x16\x03\x01\x02\x00")
    assert sock.read_until_closed() == b""


def test_the_head_timeout_does_not_run_between_requests(gateway, protocol):
    gateway.start(HELLO + '[limits]\nhead_timeout = "500ms"\n')
    client = gateway.connect(protocol)
    client.get("/hello")
    let_time_pass(1)
    assert client.get("/hello").status == 200


def test_a_stalled_body_gets_408_and_frees_the_backend(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted) + '[limits]\nbody_timeout = "300ms"\n')
    exchange = gateway.connect(protocol).begin_upload("POST", "/", {"Content-Length": "8"})
    exchange.send(b"half")
    assert exchange.read_response().failure == (408, "client_timeout")
    assert scripted.accept().is_dropped()


def test_a_slow_but_steady_body_outlasts_the_body_timeout(gateway, backend, protocol):
    backend.behaviour = echo
    gateway.start(proxy_to(backend) + '[limits]\nbody_timeout = "1s"\n')
    exchange = gateway.connect(protocol).begin_upload("POST", "/")
    for _ in range(15):
        exchange.send(b"x")
        let_time_pass(0.1)
    exchange.finish()
    assert exchange.read_response().body == b"x" * 15


def test_an_idle_http1_connection_is_closed_without_a_response(gateway):
    gateway.start(HELLO + '[limits]\nkeep_alive_timeout = "500ms"\n')
    client, stopwatch = gateway.http1(), Stopwatch()
    client.get("/hello")
    assert client.closes_silently()
    assert stopwatch.seconds > 0.4


def test_an_idle_http2_connection_is_closed_with_goaway(gateway):
    gateway.start(HELLO + '[limits]\nkeep_alive_timeout = "500ms"\n')
    client = gateway.http2()
    client.get("/hello")
    client.wait_until_closed()
    assert client.goaways[-1:] == [(1, NO_ERROR)]


def test_a_connection_that_waits_for_a_backend_is_not_idle(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted) + """
        [limits]
        head_timeout = "500ms"
        body_timeout = "500ms"
        keep_alive_timeout = "500ms"
    """)
    exchange = gateway.connect(protocol).begin("POST", "/", body=b"data")
    peer = scripted.accept_request()
    let_time_pass(1)
    peer.respond(200)
    assert exchange.read_response().status == 200


def test_a_body_of_exactly_max_body_passes(gateway, backend, protocol):
    gateway.start(proxy_to(backend, route='max_body = "1KiB"'))
    assert gateway.connect(protocol).request("POST", "/", body=bytes(1024)).status == 200


def test_a_declared_length_over_max_body_gets_413_before_the_body(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted, route='max_body = "1KiB"'))
    exchange = gateway.connect(protocol).begin_upload("POST", "/", {"Content-Length": "1025"})
    assert exchange.read_response().failure == (413, "body_too_large")
    assert not scripted.has_waiting_connection()


def test_a_body_that_grows_past_max_body_gets_413_and_never_ends(gateway, scripted, protocol):
    gateway.start(proxy_to(scripted, route='max_body = "1KiB"'))
    exchange = gateway.connect(protocol).begin_upload("POST", "/")
    exchange.send(b"x" * 1000)
    peer = scripted.accept()
    peer.read_head()
    exchange.send(b"x" * 25)
    exchange.finish()

    assert exchange.read_response().failure == (413, "body_too_large")
    relayed = peer.read_until_closed()
    assert relayed.count(b"x") <= 1024
    assert not relayed.endswith(b"0\r\n\r\n")
