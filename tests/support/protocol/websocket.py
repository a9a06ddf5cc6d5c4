"""WebSocket handshakes in either protocol, for both ends. What follows one is a stream of raw bytes."""

import base64
import hashlib

from support.clients.client import Client, Exchange
from support.clients.http1_client import Http1Exchange
from support.clients.http2_client import Http2Client
from support.protocol import http1
from support.protocol.messages import Fields, Headers, Response, Truncated
from support.servers.server_call import Http1Call, ServerCall

KEY = "dGhlIHNhbXBsZSBub25jZQ=="
UPGRADE = [("Upgrade", "websocket"), ("Connection", "Upgrade")]


class Http1Tunnel(Http1Exchange):
    def finish(self, trailers: Fields = ()) -> None:
        self._sock.half_close()

    def _read_piece(self, response: Response) -> bytes:
        if response.status != 101:
            return super()._read_piece(response)
        piece = self._sock.read_some()
        if self._sock.was_reset:
            raise Truncated("the connection was reset")
        return piece


def accept_value(key: str) -> str:
    digest = hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest()
    return base64.b64encode(digest).decode()


def offer(client: Client, target: str = "/", headers: Fields = ()) -> Exchange:
    fields = [("sec-websocket-version", "13"), *Headers(headers).fields]
    if isinstance(client, Http2Client):
        pseudo = [*client.pseudo_fields("CONNECT", target), (":protocol", "websocket")]
        return client.open_stream(pseudo + fields, end_stream=False)
    fields = [("Host", client.authority), *UPGRADE, ("Sec-WebSocket-Key", KEY), *fields]
    client.sock.send(http1.format_head(f"GET {target} HTTP/1.1", fields))
    return Http1Tunnel(client.sock, "GET")


def accept(call: ServerCall, headers: Fields = ()) -> None:
    if isinstance(call, Http1Call):
        proof = ("Sec-WebSocket-Accept", accept_value(call.request.headers["sec-websocket-key"]))
        call.send_head(101, [*UPGRADE, proof, *Headers(headers).fields])
    else:
        call.send_head(200, headers)


def expect_accepted(tunnel: Exchange) -> Response:
    head = tunnel.read_head()
    if isinstance(tunnel, Http1Tunnel):
        assert head.status == 101, head
        assert head.headers["upgrade"].lower() == "websocket"
        assert head.headers["connection"].lower() == "upgrade"
        assert head.headers["sec-websocket-accept"] == accept_value(KEY)
    else:
        assert head.status == 200, head
        assert "sec-websocket-accept" not in head.headers
    assert not {"content-length", "transfer-encoding"} & set(head.headers.names()), head
    return head
