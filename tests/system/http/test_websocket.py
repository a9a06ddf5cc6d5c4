"""WebSocket handshakes and tunnels, in every pairing of HTTP/1.1 and HTTP/2."""

import base64
import signal

import pytest

from support.certificates import server_context
from support.configs import HELLO, proxy_to
from support.protocol import http1, websocket
from support.protocol.messages import Truncated
from support.waiting import let_time_pass, wait_until

ENABLE_CONNECT_PROTOCOL = 8
HANDSHAKE = [("Host", "localhost"), *websocket.UPGRADE, ("Sec-WebSocket-Key", websocket.KEY),
             ("Sec-WebSocket-Version", "13")]


def open_tunnel(client, stream_backend):
    tunnel = websocket.offer(client)
    call = stream_backend.next_call()
    websocket.accept(call)
    websocket.expect_accepted(tunnel)
    return tunnel, call


def assert_flows(tunnel, call, data=b"\x81\x02hi"):
    tunnel.send(data)
    assert call.read_exactly(len(data)) == data
    call.send(data[::-1])
    assert tunnel.read_exactly(len(data)) == data[::-1]


def test_http2_clients_are_offered_extended_connect(gateway):
    gateway.start(HELLO)
    assert gateway.http2().session.remote_settings[ENABLE_CONNECT_PROTOCOL] == 1


def test_the_handshake_is_translated_and_keeps_what_the_ends_negotiate(gateway, stream_backend, protocol):
    gateway.start(stream_backend.config())
    offered = {"origin": "https://app.example.test", "sec-websocket-protocol": "chat, v2",
               "sec-websocket-extensions": "permessage-deflate"}
    tunnel = websocket.offer(gateway.connect(protocol), "/room?id=a%20b", offered)
    call = stream_backend.next_call()
    request = call.request
    assert (request.target, request.version) == ("/room?id=a%20b", stream_backend.version)
    assert {name: request.headers[name] for name in offered} == offered
    assert request.headers["sec-websocket-version"] == "13"
    assert not {"content-length", "transfer-encoding"} & set(request.headers.names())
    if stream_backend.protocol == "http1":
        assert (request.method, request.headers["upgrade"]) == ("GET", "websocket")
        assert request.headers["connection"].lower() == "upgrade"
        assert len(base64.b64decode(request.headers["sec-websocket-key"])) == 16
    else:
        assert (request.method, call.pseudo[":protocol"]) == ("CONNECT", "websocket")
        assert "sec-websocket-key" not in request.headers

    websocket.accept(call, {"sec-websocket-protocol": "v2"})
    call.send(b"greeting")
    assert websocket.expect_accepted(tunnel).headers["sec-websocket-protocol"] == "v2"
    assert tunnel.read_exactly(8) == b"greeting"
    assert_flows(tunnel, call)


@pytest.mark.parametrize("first", ["client", "backend"])
def test_one_direction_flows_on_after_the_other_has_closed(gateway, stream_backend, protocol, first):
    gateway.start(stream_backend.config())
    tunnel, call = open_tunnel(gateway.connect(protocol), stream_backend)
    closer, other = (tunnel, call) if first == "client" else (call, tunnel)
    closer.send(b"last")
    closer.finish()
    assert (other.read_exactly(4), other.read_some()) == (b"last", b"")
    other.send(b"reply")
    assert closer.read_exactly(5) == b"reply"
    other.finish()
    assert closer.read_some() == b""
    assert "cause" not in gateway.access.wait_for(route="all")


def test_a_client_that_resets_frees_the_backend(gateway, stream_backend, protocol):
    gateway.start(stream_backend.config())
    tunnel, call = open_tunnel(gateway.connect(protocol), stream_backend)
    tunnel.cancel()
    assert call.is_cancelled()


def test_a_backend_that_resets_does_not_look_like_one_that_closed(gateway, stream_backend, protocol):
    gateway.start(stream_backend.config())
    tunnel, call = open_tunnel(gateway.connect(protocol), stream_backend)
    call.abort()
    with pytest.raises(Truncated):
        tunnel.read_some()


def test_a_refusal_reaches_the_client_as_it_is(gateway, stream_backend, protocol):
    gateway.start(stream_backend.config())
    client = gateway.connect(protocol)
    tunnel = websocket.offer(client)
    stream_backend.next_call().respond(401, b"who are you?", {"www-authenticate": "Bearer"})
    response = tunnel.read_response()
    assert (response.status, response.text) == (401, "who are you?")
    assert response.headers["www-authenticate"] == "Bearer"
    if protocol == "http1":
        assert client.closes_silently()


@pytest.mark.parametrize("accepted", [True, False], ids=["accepted", "refused"])
def test_early_bytes_wait_for_the_backends_answer(gateway, scripted, protocol, accepted):
    gateway.start(proxy_to(scripted))
    tunnel = websocket.offer(gateway.connect(protocol))
    early = b"GET /early HTTP/1.1\r\nHost: localhost\r\n\r\n"
    tunnel.send(early)
    peer = scripted.accept()
    proof = websocket.accept_value(peer.read_head().headers["sec-websocket-key"])
    assert not peer.has_input(within=0.1)
    if accepted:
        peer.send(http1.format_head("HTTP/1.1 101 Go", [*websocket.UPGRADE, ("Sec-WebSocket-Accept", proof)]))
        assert peer.read_exactly(len(early)) == early
    else:
        peer.respond(403)
        assert tunnel.read_response().status == 403
        gateway.stop()
        assert peer.read_until_closed() == b""
        assert not scripted.has_waiting_connection()


@pytest.mark.parametrize("fault", ["wrong accept", "no accept", "another protocol"])
def test_an_invalid_101_gets_502(gateway, new_stream_backend, protocol, fault):
    stream_backend = new_stream_backend("http1")
    gateway.start(stream_backend.config())
    tunnel = websocket.offer(gateway.connect(protocol))
    call = stream_backend.next_call()
    proof = websocket.accept_value(call.request.headers["sec-websocket-key"])
    call.send_head(101, {
        "wrong accept": [*websocket.UPGRADE, ("Sec-WebSocket-Accept", websocket.accept_value("other"))],
        "no accept": websocket.UPGRADE,
        "another protocol": [("Upgrade", "h2c"), ("Connection", "Upgrade"), ("Sec-WebSocket-Accept", proof)],
    }[fault])
    assert tunnel.read_response().failure == (502, "upstream_protocol")
    assert call.is_cancelled()


def test_a_plain_200_is_an_error_for_an_http2_client(gateway, backend):
    gateway.start(proxy_to(backend))
    assert websocket.offer(gateway.http2()).read_response().failure == (502, "upstream_protocol")


def test_a_plain_200_is_an_ordinary_response_for_an_http1_client(gateway, backend):
    gateway.start(proxy_to(backend))
    response = websocket.offer(gateway.http1()).read_response()
    assert (response.status, response.text) == (200, "backend")


def test_connection_may_hold_other_tokens_in_any_case(gateway, backend):
    gateway.start(proxy_to(backend))
    fields = {**dict(HANDSHAKE), "Connection": "keep-alive, UPGRADE", "Upgrade": "WebSocket"}
    gateway.http1().request_raw(http1.format_head("GET / HTTP/1.1", fields))
    assert backend.last_request.headers["upgrade"].lower() == "websocket"


@pytest.mark.parametrize("line", ["GET / HTTP/1.0", "POST / HTTP/1.1"])
def test_only_a_get_in_http_1_1_is_upgraded(gateway, backend, line):
    gateway.start(proxy_to(backend))
    assert gateway.http1().request_raw(http1.format_head(line, HANDSHAKE)).text == "backend"
    assert "upgrade" not in backend.last_request.headers


def test_extended_connect_for_another_protocol_is_refused(gateway, backend):
    gateway.start(proxy_to(backend))
    client = gateway.http2()
    stream = client.open_stream([*client.pseudo_fields("CONNECT", "/"), (":protocol", "chat")], False)
    assert stream.read_response().failure == (501, "not_implemented")
    assert backend.connection_count == 0


@pytest.mark.parametrize("secure", [False, True], ids=["plain", "tls"])
def test_an_http2_service_without_extended_connect_is_reached_over_http1(
        gateway, new_stream_backend, authority, protocol, secure):
    stream_backend = new_stream_backend("http2", server_context(authority.localhost) if secure else None,
                                        websockets=False)
    gateway.start(proxy_to(stream_backend,
                           service=stream_backend.settings(authority.root if secure else None)))
    for _ in range(2):
        tunnel, call = open_tunnel(gateway.connect(protocol), stream_backend)
        assert call.request.version == "HTTP/1.1"
        assert_flows(tunnel, call)
    gateway.http1().begin("GET", "/")
    assert stream_backend.next_call().request.version == "HTTP/2"


def test_a_route_for_get_takes_a_websocket_in_either_protocol(gateway, stream_backend, protocol):
    gateway.start(stream_backend.config(route='methods = ["GET"]'))
    assert_flows(*open_tunnel(gateway.connect(protocol), stream_backend))


def test_a_handshake_moves_on_from_a_dead_server(gateway, stream_backend, refusing, protocol):
    gateway.start(proxy_to(refusing, stream_backend, service=stream_backend.settings()))
    for _ in range(2):
        assert_flows(*open_tunnel(gateway.connect(protocol), stream_backend))


def test_limits_on_bodies_and_idle_connections_leave_a_tunnel_alone(gateway, stream_backend, protocol):
    gateway.start(stream_backend.config('pool.idle_timeout = "100ms"', 'max_body = "1KiB"')
                  + '[limits]\nbody_timeout = "100ms"\nkeep_alive_timeout = "300ms"\n')
    tunnel, call = open_tunnel(gateway.connect(protocol), stream_backend)
    let_time_pass(0.45)
    assert_flows(tunnel, call, bytes(range(256)) * 100)


def test_the_idle_timeout_ends_a_silent_tunnel(gateway, stream_backend, protocol):
    gateway.start(stream_backend.config(route='idle_timeout = "300ms"'))
    _, call = open_tunnel(gateway.connect(protocol), stream_backend)
    assert call.is_cancelled()
    assert gateway.access.wait_for(route="all")["cause"] == "idle_timeout"


def test_tunnels_survive_a_hundred_reloads(gateway, stream_backend):
    gateway.start(stream_backend.config())
    tunnels = [open_tunnel(client, stream_backend) for client in (gateway.http1(), gateway.http2())]
    for number in range(100):
        gateway.reload(stream_backend.config(route=f"priority = {number}"))
        for tunnel, call in tunnels:
            assert_flows(tunnel, call)


def test_a_tunnel_flows_during_a_drain_which_ends_with_it(gateway, stream_backend, protocol):
    gateway.start(stream_backend.config())
    client = gateway.connect(protocol)
    tunnel, call = open_tunnel(client, stream_backend)
    gateway.signal(signal.SIGTERM)
    wait_until(lambda: not gateway.http_port.is_accepting(), "the drain to begin")
    assert_flows(tunnel, call)
    tunnel.finish()
    call.finish()
    assert tunnel.read_some() == b""
    client.close()
    assert gateway.wait_for_exit() == 0
