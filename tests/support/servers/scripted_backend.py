"""Backends whose every byte the test itself reads and writes."""

import select
import socket
from collections.abc import Iterator

from support.ports import Port
from support.protocol import http1
from support.protocol.buffered_socket import BufferedSocket
from support.protocol.messages import Fields, Headers, Request
from support.waiting import TIMEOUT


class Peer(BufferedSocket):
    """The backend's end of one connection from the gateway."""

    def __init__(self, connection: socket.socket, number: int) -> None:
        super().__init__(connection)
        self.number = number

    def read_head(self) -> Request:
        method, target, version = self.read_line().split(" ")
        return Request(method, target, version, http1.read_fields(self), connection=self.number)

    def body_pieces(self, request: Request) -> Iterator[bytes]:
        return http1.read_body(self, request.headers, request.trailers, until_closed=False)

    def read_body(self, request: Request) -> bytes:
        return b"".join(self.body_pieces(request))

    def read_request(self) -> Request:
        request = self.read_head()
        request.body = self.read_body(request)
        return request

    def respond(self, status: int = 200, body: bytes = b"", headers: Fields = ()) -> None:
        self.send(http1.format_response(status, body, headers))

    def begin_chunked(self, status: int = 200, headers: Fields = ()) -> None:
        fields = [*Headers(headers).fields, ("Transfer-Encoding", "chunked")]
        self.send(http1.format_head(f"HTTP/1.1 {status} Status", fields))

    def send_chunk(self, data: bytes) -> None:
        self.send(http1.chunk(data))

    def end_chunks(self) -> None:
        self.send(http1.LAST_CHUNK)

    def is_dropped(self) -> bool:
        """Discards input until the gateway closes the connection; False if it never does."""
        try:
            self.read_until_closed()
        except TimeoutError:
            return False
        return True


class ScriptedBackend:
    def __init__(self) -> None:
        self.port = Port()
        self.address = self.port.address
        self.url = f"http://{self.address}"
        self._listener = self.port.listen()
        self._listener.settimeout(TIMEOUT)
        self._peers: list[Peer] = []

    def accept(self) -> Peer:
        self._peers.append(Peer(self._listener.accept()[0], len(self._peers) + 1))
        return self._peers[-1]

    def accept_request(self) -> Peer:
        """A new connection, with its first request read and not yet answered."""
        peer = self.accept()
        peer.read_request()
        return peer

    def has_waiting_connection(self) -> bool:
        return bool(select.select([self._listener], [], [], 0)[0])

    def close(self) -> None:
        for peer in self._peers:
            peer.close()
        self._listener.close()
        self.port.close()


class UnreachableBackend:
    """An address where connecting hangs: its accept queue is full, so the kernel drops each SYN."""

    def __init__(self) -> None:
        self._port = Port()
        self.address = self._port.address
        self._listener = self._port.listen(backlog=0)
        self._filler = socket.create_connection((self._port.host, self._port.number), TIMEOUT)

    def close(self) -> None:
        self._filler.close()
        self._listener.close()
        self._port.close()
