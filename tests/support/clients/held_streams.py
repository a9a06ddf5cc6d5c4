"""WebSockets, event streams and slow downloads that stay open while a test changes the gateway."""

from support.clients.client import Client
from support.protocol import websocket
from support.servers.stream_backend import StreamBackend

FRAME, EVENT = b"\x81\x02hi", b"data: tick\n\n"
PIECE, PIECES = bytes(range(256)) * 4, 200


class HeldWebSocket:
    def __init__(self, client: Client, stream_backend: StreamBackend, target: str = "/held") -> None:
        self._tunnel = websocket.offer(client, target)
        self._call = stream_backend.next_call()
        websocket.accept(self._call)
        websocket.expect_accepted(self._tunnel)

    def advance(self) -> None:
        self._tunnel.send(FRAME)
        assert self._call.read_exactly(len(FRAME)) == FRAME
        self._call.send(FRAME)
        assert self._tunnel.read_exactly(len(FRAME)) == FRAME

    def finish(self) -> None:
        self._tunnel.finish()
        self._call.finish()
        assert self._tunnel.read_some() == b""


class HeldEvents:
    def __init__(self, client: Client, stream_backend: StreamBackend, target: str = "/held") -> None:
        self._exchange = client.begin("GET", target)
        self._call = stream_backend.next_call()
        self._call.send_head(200, {"content-type": "text/event-stream"})

    def advance(self) -> None:
        self._call.send(EVENT)
        assert self._exchange.read_exactly(len(EVENT)) == EVENT

    def finish(self) -> None:
        self._call.finish()
        assert self._exchange.read_some() == b""


class HeldDownload:
    """Its length is known, and it can advance PIECES times."""

    def __init__(self, client: Client, stream_backend: StreamBackend, target: str = "/held") -> None:
        self._exchange = client.begin("GET", target)
        self._call = stream_backend.next_call()
        self._call.send_head(200, {"content-length": str(len(PIECE) * PIECES)})
        self._left = PIECES

    def advance(self) -> None:
        self._call.send(PIECE)
        assert self._exchange.read_exactly(len(PIECE)) == PIECE
        self._left -= 1

    def finish(self) -> None:
        while self._left:
            self.advance()
        self._call.finish()
        assert self._exchange.read_some() == b""


HeldStream = HeldWebSocket | HeldEvents | HeldDownload
KINDS: tuple[type[HeldStream], ...] = (HeldWebSocket, HeldEvents, HeldDownload)
